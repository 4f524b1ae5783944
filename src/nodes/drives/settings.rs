use std::{ops::Range, time::Duration};

use jiff::civil::Time;
use params::{Reader, Settings};

pub struct DriveSettings {
    pub idle: IdleSettings,
    pub impulses: Impulses,
    pub doze_after: Option<Duration>,
    pub longest_doze: Duration,
    pub quiet_hours: Option<Range<Time>>,
    pub tick: Duration,
    pub greeting_cooldown: Duration,
    pub goodbye_cooldown: Duration,
    pub rates: Rates,
    pub mood_threshold: f64,
    pub high_caution: f64,
}

/// Which of them are on.
pub struct Impulses {
    pub greet: bool,
    pub miss: bool,
    pub recenter: bool,
    pub investigate: bool,
    pub goal: bool,
    pub idle: bool,
}

pub struct IdleSettings {
    pub enabled: bool,
    pub min: Duration,
    pub max: Duration,
}

/// How the drives change: over a minute, or with an event.
pub struct Rates {
    pub curiosity_per_minute: f64,
    pub boredom_per_minute: f64,
    pub sociability_per_minute: f64,
    pub sociability_per_minute_alone: f64,
    pub caution_fall_per_minute: f64,
    pub scene_change: f64,
    pub interaction: f64,
    pub failure: f64,
    pub success: f64,
    pub satisfaction: f64,
}

impl DriveSettings {
    pub fn is_quiet(&self, time: Time) -> bool {
        self.quiet_hours.as_ref().is_some_and(|hours| match hours.start <= hours.end {
            true => hours.contains(&time),
            false => !(hours.end..hours.start).contains(&time),
        })
    }
}

impl Settings for DriveSettings {
    fn read(p: &mut Reader) -> Self {
        let cooldown = 0.0..=3600.0;
        Self {
            idle: p.group("idle", IdleSettings::read),
            impulses: p.group("impulses", Impulses::read),
            doze_after: p.seconds_unless_zero(
                "doze.after_seconds",
                600.0,
                0.0..=86400.0,
                "Seconds with nobody there after which each countdown is twice the last. 0: never.",
            ),
            longest_doze: p.seconds(
                "doze.max_seconds",
                3600.0,
                10.0..=86400.0,
                "The longest countdown while dozing.",
            ),
            quiet_hours: read_hours(p),
            tick: p.seconds("loop_seconds", 2.5, 0.1..=60.0, "How often the behaviour loop runs."),
            greeting_cooldown: p.seconds(
                "greeting_cooldown_seconds",
                60.0,
                cooldown.clone(),
                "The least time between greetings.",
            ),
            goodbye_cooldown: p.seconds(
                "goodbye_cooldown_seconds",
                60.0,
                cooldown,
                "The least time between goodbyes.",
            ),
            rates: Rates::read(p),
            mood_threshold: p.number(
                "mood_threshold",
                0.5,
                0.0..=1.0,
                "The strongest drive sets the mood from this level; below it, the mood is neutral.",
            ),
            high_caution: p.number(
                "caution.high",
                0.7,
                0.0..=1.0,
                "From this level of caution, the robot does only what is needed.",
            ),
        }
    }
}

impl Impulses {
    fn read(p: &mut Reader) -> Self {
        let mut switch =
            |name, what: &str| p.flag(name, true, &format!("Whether the robot {what}."));
        Self {
            greet: switch("greet", "greets someone who arrives"),
            miss: switch("miss", "reacts when they leave"),
            recenter: switch("recenter", "looks ahead again when it is alone"),
            investigate: switch("investigate", "reacts to a change of scene"),
            goal: switch("goal", "goes on with a goal that it set itself"),
            idle: switch("idle", "finds something to do when the countdown ends"),
        }
    }
}

impl IdleSettings {
    fn read(p: &mut Reader) -> Self {
        let idle = Self {
            enabled: p.flag(
                "enabled",
                true,
                "Whether the robot calls the model unasked, sending it pictures.",
            ),
            min: p.seconds("min_seconds", 20.0, 5.0..=300.0, "The shortest countdown."),
            max: p.seconds("max_seconds", 60.0, 10.0..=600.0, "The longest countdown."),
        };
        p.require("max_seconds", idle.min <= idle.max, "no less than min_seconds");
        idle
    }
}

impl Rates {
    fn read(p: &mut Reader) -> Self {
        let mut rate = |name, default, description| p.number(name, default, 0.0..=1.0, description);
        Self {
            curiosity_per_minute: rate(
                "curiosity.per_minute",
                0.06,
                "How curiosity rises while nothing happens.",
            ),
            scene_change: rate(
                "curiosity.per_scene_change",
                0.25,
                "How much a scene change raises it.",
            ),
            boredom_per_minute: rate("boredom.per_minute", 0.12, "How boredom rises."),
            sociability_per_minute: rate(
                "sociability.per_minute",
                0.03,
                "How sociability rises in company.",
            ),
            sociability_per_minute_alone: rate(
                "sociability.per_minute_alone",
                0.08,
                "How it rises alone.",
            ),
            caution_fall_per_minute: rate("caution.fall_per_minute", 0.03, "How caution fades."),
            failure: rate("caution.per_failure", 0.2, "How much a failure raises caution."),
            success: rate("caution.per_success", 0.05, "How much a success lowers it."),
            interaction: rate(
                "relief.interaction",
                0.4,
                "How much a person's request lowers boredom and sociability.",
            ),
            satisfaction: rate("relief.acting", 0.35, "How much acting on a drive lowers it."),
        }
    }
}

fn read_hours(p: &mut Reader) -> Option<Range<Time>> {
    let text = p.optional_text(
        "quiet_hours",
        "",
        "Local times between which the robot starts nothing and does not sway, as 22:00-07:00.",
    )?;
    let time = |text: &str| Time::strptime("%H:%M", text.trim()).ok();
    let hours = text.split_once(['-', '–']).and_then(|(from, to)| Some(time(from)?..time(to)?));
    p.require("quiet_hours", hours.is_some(), "two times, such as 22:00-07:00");
    hours
}
