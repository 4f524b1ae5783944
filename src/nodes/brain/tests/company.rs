use serde_json::{Value, json};

use super::fake::{JOB, Rig, with_rig};
use crate::{brain::now, caller::Caller::Person, mind::Event, robot::Activity};

async fn asks(rig: &Rig, meanwhile: impl Future) -> Value {
    tokio::join!(rig.call("Audio.ask", json!(["Are you well?", 10])), meanwhile).0.unwrap()
}

fn notices(rig: &Rig) -> Vec<String> {
    let reports = rig.brain.robot.reports.borrow();
    reports.iter().filter(|it| it.0 == Activity::Notice).map(|it| it.1.clone()).collect()
}

#[test]
fn a_jobs_question_takes_the_next_words_with_or_without_the_robots_name() {
    with_rig(json!({}), async |rig| {
        rig.ask(JOB, "Check on her.").await;
        let answered = async { rig.ask(Person, " Yes. ").await.answer().await.ending.unwrap() };
        assert_eq!(asks(rig, answered).await, "Yes.");
        let cuts_in = async {
            rig.pass(1).await;
            rig.brain.tell(Event::SpokenOver);
            rig.brain.tell(Event::Overheard("No.".into(), now()));
        };
        assert_eq!(asks(rig, cuts_in).await, "No.");
        assert_eq!(asks(rig, async {}).await, Value::Null);
        rig.end_turn();
        assert!(!rig.is_busy(), "an answer became a request");
    });
}

#[test]
fn neither_a_stop_nor_what_was_said_before_the_question_is_its_answer() {
    with_rig(json!({}), async |rig| {
        rig.ask(Person, "Ask her.").await;
        let earlier = now();
        rig.pass(1).await;
        let late = async {
            rig.pass(1).await;
            rig.brain.tell(Event::Overheard("Yes.".into(), earlier));
        };
        assert_eq!(asks(rig, late).await, Value::Null);
        assert_eq!(asks(rig, rig.ask(Person, "No, stop that.")).await, Value::Null);
        assert!(rig.brain.mind().is_interrupted() && rig.brain.robot.halts.get() > 0);
    });
}

#[test]
fn the_owner_hears_of_a_long_stop_and_a_script_can_tell_them_during_it() {
    with_rig(json!({}), async |rig| {
        rig.set_estop(true);
        rig.pass(500).await;
        for _ in 0..2 {
            assert_eq!(rig.have("Notify.send", json!(["She has fallen."])).await, false);
        }
        rig.pass(5000).await;
        let long_stop = "The emergency stop has been on for ten minutes.";
        assert_eq!(notices(rig), ["She has fallen.", long_stop]);
    });
}

#[test]
fn the_owner_hears_of_a_jobs_trip_that_fails_and_not_of_a_persons() {
    with_rig(json!({}), async |rig| {
        for (caller, count) in [(Person, 0), (JOB, 1)] {
            rig.ask(caller, "Go to the attic.").await;
            rig.call("Navigation.goTo", json!(["attic"])).await.unwrap_err();
            rig.end_turn();
            assert_eq!(notices(rig).len(), count);
        }
        assert!(notices(rig)[0].starts_with("The robot could not get to attic."));
    });
}
