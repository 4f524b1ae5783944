use std::time::Duration;

use jiff::{civil, tz::TimeZone};
use memory::Schedule;
use protocol::{Refusal, brain::Form};
use script::{Reminder, When};
use serde_json::{Value, json};

use super::{agenda::TIME_FORMS, *};
use crate::{
    caller::Reach,
    causes::{Clocks, Senses},
    mind::Answer,
    settings::BrainSettings,
};

const DAY: i64 = 86_400;

struct Rig {
    settings: BrainSettings,
    agenda: Agenda,
    clocks: Clocks,
    senses: Senses,
    battery: Option<f64>,
}

impl Rig {
    /// In central Europe, where the clocks skip 02:00 to 03:00 on 28 March 2027, and repeat it on 31 October.
    fn at(time: &str) -> Self {
        let zone = TimeZone::posix("CET-1CEST,M3.5.0,M10.5.0/3").unwrap();
        let wall = time.parse::<civil::DateTime>().unwrap().to_zoned_datetime(zone).unwrap();
        let senses = Senses { is_someone_present: Some(false), scene_changes: 0 };
        Self {
            agenda: Agenda::default(),
            clocks: Clocks { wall, steady: Duration::from_secs(9) },
            senses,
            battery: Some(0.5),
            settings: testing::settings(json!({})),
        }
    }

    fn with_trigger(self, cause: &str, value: &str) -> Self {
        let given = json!({format!("triggers.t.{cause}"): value, "triggers.t.send": "Tea."});
        Self { settings: testing::settings(given), ..self }
    }

    fn consult<T>(&mut self, work: impl FnOnce(&mut Agenda, &Moment, &BrainSettings) -> T) -> T {
        let battery = self.battery.map(|level| json!({"percentage": level}));
        let now = Moment {
            clocks: self.clocks.clone(),
            senses: self.senses,
            is_estopped: false,
            is_paused: false,
            variables: &|name| -> Option<Value> { battery.clone().filter(|_| name == "battery") },
            reach_behind: &|_| Reach::FULL,
        };
        work(&mut self.agenda, &now, &self.settings)
    }

    fn add(&mut self, when: When) -> Result<(), Refusal> {
        self.consult(|agenda, now, _| {
            let reminder = Reminder { form: Form::Words, text: "Tea.".into() };
            let maker = Maker { is_job: false, reach: Reach::FULL };
            let draft = agenda.draft(&when, reminder, maker, now)?;
            agenda.add(
                Schedule { id: agenda.schedules().count() as i64 + 1, ..draft },
                &when,
                maker,
                now,
            );
            agenda.tick(now);
            Ok(())
        })
    }

    fn restart(&mut self) {
        let before = std::mem::take(&mut self.agenda);
        let stored: Vec<_> = before.schedules().cloned().collect();
        self.agenda.earlier = before.standings();
        for plan in stored {
            self.consult(|agenda, now, _| agenda.restore(plan, |_| false, now));
        }
    }

    fn set_clock(&mut self, seconds: i64) {
        self.clocks.wall = self.clocks.local(self.clocks.seconds() + seconds).unwrap();
    }

    /// When entries came, and what was said.
    fn run(&mut self, minutes: u32) -> Vec<(String, String)> {
        let minute = |_| {
            self.set_clock(60);
            self.clocks.steady += Duration::from_secs(60);
            self.consult(|agenda, now, settings| {
                agenda.follow(&settings.triggers, now);
                agenda.tick(now);
                let order = agenda.next(&now.clocks, settings, |_| true)?;
                agenda.settle(&order.id, Answer::silent(Ok(())), now);
                Some((now.clocks.wall.strftime("%d %H:%M").to_string(), order.text))
            })
        };
        (0..minutes).filter_map(minute).collect()
    }

    fn times(&mut self, hours: u32) -> Vec<String> {
        self.run(hours * 60).into_iter().map(|(time, _)| time).collect()
    }
}

fn at(time: &str, is_daily: bool) -> When {
    When::At { time: time.into(), is_daily }
}

#[test]
fn daylight_saving_neither_loses_nor_repeats_a_daily_entry() {
    for (start, expected) in [
        ("2027-03-27T12:00", ["28 03:30", "29 02:30"]),
        ("2027-10-30T12:00", ["31 02:30", "01 02:30"]),
    ] {
        let mut rig = Rig::at(start);
        rig.add(at("2:30", true)).unwrap();
        assert_eq!(rig.times(48), expected);
        assert_eq!(Rig::at(start).with_trigger("at", "2:30").times(48), expected);
    }
}

#[test]
fn what_came_due_while_it_was_off_comes_once_and_says_how_late() {
    let mut rig = Rig::at("2027-01-01T07:00");
    rig.add(at("07:30", true)).unwrap();
    rig.restart();
    rig.set_clock(3 * DAY + 3600);
    let came = rig.run(60);
    assert!(came.len() == 1 && came[0].1.contains("3 days ago, so you are late"), "{came:?}");
}

#[test]
fn a_clock_that_boots_in_the_past_and_is_then_set_disturbs_nothing() {
    let mut rig = Rig::at("2027-01-10T07:00");
    rig.add(at("07:30", true)).unwrap();
    assert_eq!(rig.times(1), ["10 07:30"]);
    rig.restart();
    rig.set_clock(-5 * DAY - 3600);
    rig.add(When::After(Duration::from_secs(7200))).unwrap();
    assert!(rig.times(1).is_empty());
    rig.set_clock(5 * DAY + 3600);
    assert_eq!(rig.times(24), ["10 10:00", "11 07:30"]);
}

#[test]
fn a_clock_that_was_a_year_ahead_does_not_lose_a_daily_entry() {
    let mut rig = Rig::at("2027-01-10T08:00");
    rig.add(at("07:30", true)).unwrap();
    rig.set_clock(365 * DAY);
    rig.run(1);
    rig.set_clock(-365 * DAY);
    assert_eq!(rig.times(24), ["11 07:30"]);
}

#[test]
fn a_trigger_makes_up_for_no_day_that_a_wrong_clock_showed() {
    let mut rig = Rig::at("2027-01-01T08:00").with_trigger("at", "7:30");
    rig.run(1);
    rig.set_clock(9 * DAY);
    assert_eq!(rig.times(24), ["11 07:30"]);
}

#[test]
fn a_trigger_that_falls_in_a_power_cut_is_done_within_its_window_and_else_reported() {
    let outcome = |minutes_off: i64, has_begun| {
        let mut rig = Rig::at("2027-01-01T07:28");
        rig.settings = testing::settings(json!({
            "triggers.t.at": "7:30", "triggers.t.send": "Tea.", "triggers.t.catch_up_seconds": 3600,
        }));
        rig.run(1);
        rig.set_clock(60);
        if has_begun {
            rig.consult(|agenda, now, settings| {
                agenda.next(&now.clocks, settings, |_| true).unwrap()
            });
        }
        rig.set_clock(minutes_off * 60);
        rig.restart();
        let done = rig.run(5).len();
        let effects = rig.agenda.take_effects();
        (done, effects.iter().filter(|it| matches!(it, Effect::Notify(_))).count())
    };
    let minutes = [30, 90, 3 * 1440 + 30, 3 * 1440 + 90];
    assert_eq!(minutes.map(|off| outcome(off, false)), [(1, 0), (0, 1), (1, 0), (0, 1)]);
    assert_eq!(outcome(1, true), (0, 1));
}

#[test]
fn a_triggers_comparison_fires_once_until_it_has_cleared() {
    let mut rig = Rig::at("2027-01-01T08:00").with_trigger("when", "battery.percentage < 15");
    let fired = [Some(20), Some(14), Some(13), None, Some(12), Some(50), Some(9)].map(|level| {
        rig.battery = level.map(f64::from);
        rig.run(1).len()
    });
    assert_eq!(fired, [0, 1, 0, 0, 0, 0, 1]);
}

#[test]
fn an_event_comes_once() {
    let mut rig = Rig::at("2027-01-01T07:00");
    for event in ["person arrives", "Person leaves", "scene changes", "battery.percentage < 0.2"] {
        rig.add(When::On(event.into())).unwrap();
    }
    let changes: [fn(&mut Rig); 4] = [
        |rig| rig.senses.is_someone_present = Some(true),
        |rig| rig.senses.is_someone_present = Some(false),
        |rig| rig.senses.scene_changes += 1,
        |rig| rig.battery = Some(0.1),
    ];
    assert!(rig.run(3).is_empty());
    for expected in [1, 0] {
        for change in changes {
            change(&mut rig);
            assert_eq!(rig.run(3).len(), expected);
        }
    }
}

#[test]
fn a_bad_time_or_event_shows_the_right_form() {
    let mut rig = Rig::at("2027-01-01T07:00");
    for time in [
        "25:00",
        "7",
        "noon",
        "tomorrow at 7",
        "2027-02-30T07:00",
        "2027-02-03",
        "2026-01-01T07:00",
    ] {
        assert!(rig.add(at(time, false)).unwrap_err().ends_with(TIME_FORMS), "{time}");
    }
    for event in ["rain", "battery < 1", "batery.percentage < 1", "battery.percentage < low"] {
        assert!(
            rig.add(When::On(event.into())).unwrap_err().contains("\"person arrives\""),
            "{event}"
        );
    }
    for time in [
        "2027-01-01T08:00",
        "2027-01-01 08:00",
        "2027-01-01T07:00:00Z",
        "2027-01-01T09:00+02:00",
        "8:00",
    ] {
        rig.add(at(time, false)).unwrap();
        assert_eq!(
            rig.agenda.schedules().last().unwrap().due,
            Some(rig.clocks.seconds() + 3600),
            "{time}"
        );
    }
    let refusal = (0..).find_map(|_| rig.add(at("09:00", false)).err()).unwrap();
    assert!(refusal.contains("100 schedules") && rig.agenda.schedules().count() == 100);
}
