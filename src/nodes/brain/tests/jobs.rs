use serde_json::{Value, json};

use super::fake::with_rig;
use crate::{brain::now, caller::Caller::Person, mind::Event, reminders::Secretary};

fn patrol(cause: &str, value: &str) -> Value {
    json!({format!("triggers.t.{cause}"): value, "triggers.t.send": "Patrol."})
}

#[test]
fn a_trigger_gives_way_to_a_person_and_goes_on_afterwards() {
    for trigger in [patrol("when", "x == 1"), patrol("at", "00:00:05")] {
        with_rig(trigger, async |rig| {
            rig.set_variable("x", 1);
            rig.pass(9).await;
            rig.ask(Person, "Hello.").await;
            assert_eq!(rig.end_turn(), "Patrol.");
            rig.pass(60).await;
            assert_eq!(rig.end_turn(), "Hello.");
            rig.pass(1).await;
            assert!(rig.drives().await);
            assert_eq!(rig.end_turn(), "Patrol.");
            rig.pass(60).await;
            assert!(!rig.is_busy());
        });
    }
}

#[test]
fn a_trigger_whose_model_call_failed_is_tried_again_ever_later() {
    with_rig(patrol("when", "x == 1"), async |rig| {
        rig.set_variable("x", 1);
        rig.pass(1).await;
        for wait in [5, 10, 20] {
            rig.fail_turn();
            rig.pass(wait - 1).await;
            assert!(!rig.is_busy());
            rig.pass(2).await;
        }
        assert_eq!(rig.end_turn(), "Patrol.");
    });
}

#[test]
fn a_triggers_skill_that_gave_way_calls_no_command_twice() {
    for has_called in [false, true] {
        with_rig(json!({"triggers.t.when": "x == 1", "triggers.t.skill": "feed"}), async |rig| {
            rig.set_variable("x", 1);
            rig.pass(1).await;
            if has_called {
                rig.call("ControlCommand", json!(["door", "use"])).await.unwrap();
            }
            rig.ask(Person, "Hello.").await;
            rig.end_turn();
            rig.end_turn();
            rig.pass(1).await;
            assert_eq!(rig.is_busy(), !has_called);
        });
    }
}

#[test]
fn a_value_that_wavers_calls_the_model_a_dozen_times_an_hour() {
    with_rig(patrol("when", "x < 15"), async |rig| {
        let mut calls = 0;
        for second in 0..3600 {
            rig.set_variable("x", 14 + second % 2);
            rig.pass(1).await;
            calls += usize::from(rig.is_busy() && rig.end_turn() == "Patrol.");
        }
        assert_eq!(calls, 5 + 11);
    });
}

#[test]
fn a_reminder_that_is_interrupted_comes_again() {
    for interruption in [None, Some(Event::Cancel("Erased.")), Some(Event::Pause(true))] {
        with_rig(json!({}), async |rig| {
            rig.have("Schedule.after", json!([5, "Pills."])).await;
            rig.pass(6).await;
            rig.say("It is time to");
            match interruption {
                Some(event) => rig.brain.tell(event),
                None => drop(rig.ask(Person, "Hello.").await),
            }
            while rig.is_busy() {
                rig.end_turn();
            }
            rig.brain.tell(Event::Pause(false));
            rig.pass(10).await;
            assert!(rig.end_turn().contains("Pills. You were interrupted"));
            rig.pass(60).await;
            assert!(!rig.is_busy() && Secretary(&rig.brain).list() == json!([]));
        });
    }
}

#[test]
fn a_stop_ends_a_reminder_only_once_it_has_been_heard() {
    with_rig(json!({}), async |rig| {
        rig.have("Schedule.after", json!([5, "Pills."])).await;
        for is_heard in [false, true] {
            rig.pass(10).await;
            assert_eq!(rig.drives().await, !is_heard);
            if is_heard {
                rig.say("Take your pills.");
            }
            rig.brain.tell(Event::Stop("Stop.", now()));
            rig.end_turn();
        }
        rig.pass(60).await;
        assert!(!rig.is_busy());
    });
}

#[test]
fn a_function_that_gave_way_begins_again_unless_it_has_called_a_command() {
    for has_called in [false, true] {
        with_rig(json!({}), async |rig| {
            rig.have("Schedule.after", json!([5, {"script": "() => 1"}])).await;
            rig.pass(6).await;
            if has_called {
                rig.call("ControlCommand", json!(["door", "use"])).await.unwrap();
            }
            rig.ask(Person, "Hello.").await;
            let source = rig.end_turn();
            rig.end_turn();
            rig.pass(2).await;
            let next = rig.end_turn();
            assert_eq!(
                (next == source, next.contains("was interrupted")),
                (!has_called, has_called)
            );
        });
    }
}

#[test]
fn a_reminder_that_waits_out_a_pause_or_a_long_request_changes_nothing() {
    for is_paused in [true, false] {
        with_rig(json!({}), async |rig| {
            rig.have("Schedule.after", json!([5, "Pills."])).await;
            match is_paused {
                true => rig.brain.tell(Event::Pause(true)),
                false => drop(rig.ask(Person, "Take your time.").await),
            }
            let edition = rig.brain.transcript.borrow().edition;
            rig.pass(100).await;
            assert_eq!(rig.brain.transcript.borrow().edition, edition);
        });
    }
}
