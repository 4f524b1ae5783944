use glam::DVec3;
use protocol::sight::{Detected, Finds, Jpeg, Ranger, Sighted};
use serde_json::{Value, json};

use super::fake::with_rig;
use crate::caller::Caller::Person;

/// A home of one view, which shows a thing with that score in a hundred, and no way to it.
fn out_of_reach<const SCORE: u8>(name: &str, request: Value) -> Result<Value, &'static str> {
    let journey = &request["journey"];
    let sighted = Sighted {
        epoch: Default::default(),
        at: Default::default(),
        from: DVec3::Z,
        direction: DVec3::X,
        found: Ok((DVec3::X * 4.0, Ranger::Floor)),
        nearest: 0.0,
        outline: Vec::new(),
        thing: None,
    };
    let score = Some(f32::from(SCORE) / 100.0);
    let found = Detected { sighted, crop: Jpeg(Vec::new()), look: None, score };
    let anchor = json!({"frame": "map", "x": 4.0, "y": 0.0, "yaw": 0.0});
    Ok(match name {
        "Run" if journey["Inspect"].is_object() => return Err("There is no way there."),
        "Run" => json!({"value": journey["View"] == 0, "remarks": [], "asks_to_pass": false}),
        "FindThing" => json!(Finds::Detected(vec![found])),
        "DescribeSighted" => json!({"x": 400, "y": 0, "thing": 1}),
        "DescribeSpots" => json!([]),
        "Pin" => json!({"whereabouts": {"anchor": anchor, "height": 0.0}}),
        _ => return Err("Not in this home."),
    })
}

fn at_night(name: &str, request: Value) -> Result<Value, &'static str> {
    if name == "FindThing" { Ok(json!(Finds::TooDark)) } else { out_of_reach::<0>(name, request) }
}

#[test]
fn in_the_dark_nothing_is_said_not_to_be_there() {
    with_rig(json!({}), async |rig| {
        rig.ask(Person, "Where is the ball?").await;
        rig.brain.robot.eyes.set(Some(at_night));
        for function in ["Navigation.search", "Vision.find", "Vision.findAll"] {
            let why = rig.call(function, json!(["ball"])).await.unwrap_err();
            assert!(why.contains("too dark"), "{function}: {why}");
        }
    });
}

#[test]
fn a_search_finds_what_is_plain_to_see_though_there_is_no_way_to_it() {
    with_rig(json!({}), async |rig| {
        rig.ask(Person, "Where is the ball?").await;
        let search = async || rig.call("Navigation.search", json!(["ball"])).await.unwrap();
        rig.brain.robot.eyes.set(Some(out_of_reach::<15>));
        assert_eq!(search().await, Value::Null);

        rig.brain.robot.eyes.set(Some(out_of_reach::<60>));
        assert_eq!(search().await["x"], 400);
        let reports = rig.brain.robot.reports.borrow();
        assert!(reports.iter().any(|(_, text)| text.ends_with("afar. There is no way there.")));
    });
}
