//! The script API. The prompt, the small models' grammar, the sandbox and the manual all come from this table.

use std::time::Duration;

use protocol::{
    Refusal,
    commands::BridgeCall,
    movement::{Command, Direction, JointUnits, Meters, Radians},
    navigation::{Journey, Question, Scrutiny},
    sight::Meant,
};
use serde::Serialize;

use self::Need::*;
use crate::{Call, Destination, When, arguments::Arguments};

const A_YEAR: f64 = 366.0 * 86_400.0;
const MAX_SLEEP_MS: f64 = 3_600_000.0;

#[derive(Serialize)]
pub struct Function {
    pub name: &'static str,
    /// `?` marks one that may be left out.
    pub arguments: &'static str,
    /// It follows the call, to make a sentence for the model and the manual.
    pub help: &'static str,
    /// The first says under which heading the prompt lists it.
    pub needs: &'static [Need],
    pub moves: bool,
    /// Its arguments in GBNF, if small models are offered it. `small_grammar.j2` has the rules.
    pub grammar: Option<&'static str>,
    #[serde(skip)]
    pub(crate) call: Handler,
}

type Handler = fn(&Arguments) -> Result<Call, Refusal>;

/// What the robot must have. The model is not told of a function whose need is unmet.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, strum::EnumIter)]
pub enum Need {
    Base,
    /// On the spot.
    Turning,
    Arcs,
    Strafing,
    Gimbal,
    Joints,
    Animations,
    Lights,
    /// `navigator` knows where the robot is.
    Pose,
    Lidar,
    Camera,
    /// The model itself is shown the camera's pictures.
    Vision,
    Finder,
    Commands,
    /// By Nav2 or by `navigator`.
    Navigation,
    /// `memory.learning` is on.
    Learning,
    Documents,
    Sounds,
    /// `notify.url` is set.
    Owner,
}

#[rustfmt::skip]
pub const FUNCTIONS: &[Function] = &[
    function("Movement.drive", "cm, speed?", &[Base], |a| Ok(Call::Move(Command::Drive(a.distance(0)?, a.speed(1)?))))
        .moves("drives that far and waits; negative backs up.").for_small_models("distance"),
    function("Movement.turnLeft", "degrees, speed?", &[Base, Turning], |a| Ok(Call::Move(Command::Turn(a.angle(0)?, a.speed(1)?))))
        .moves("turns on the spot and waits.").for_small_models("number"),
    function("Movement.turnRight", "degrees, speed?", &[Base, Turning], |a| Ok(Call::Move(Command::Turn(Radians(-a.angle(0)?.0), a.speed(1)?))))
        .moves("turns on the spot and waits.").for_small_models("number"),
    function("Movement.arcLeft", "radiusCm, degrees, speed?", &[Base, Arcs], |a| arc(1.0, a)).moves(ARCS),
    function("Movement.arcRight", "radiusCm, degrees, speed?", &[Base, Arcs], |a| arc(-1.0, a)).moves(ARCS),
    function("Movement.strafeLeft", "cm, speed?", &[Base, Strafing], |a| Ok(Call::Move(Command::Strafe(a.distance(0)?, a.speed(1)?))))
        .moves("moves sideways and waits."),
    function("Movement.strafeRight", "cm, speed?", &[Base, Strafing], |a| Ok(Call::Move(Command::Strafe(Meters(-a.distance(0)?.0), a.speed(1)?))))
        .moves("moves sideways and waits."),
    function("Movement.forward", "speed?", &[Base], |a| start(Direction::Forward, a)).moves(STARTS),
    function("Movement.reverse", "speed?", &[Base], |a| start(Direction::Reverse, a)).moves(STARTS),
    function("Movement.left", "speed?", &[Base, Turning], |a| start(Direction::Left, a)).moves(STARTS),
    function("Movement.right", "speed?", &[Base, Turning], |a| start(Direction::Right, a)).moves(STARTS),
    function("Movement.stop", "", &[Base], |_| Ok(Call::Move(Command::Stop))).does("slows to rest and waits."),
    function("Robot.pose", "", &[Pose, Base], |_| Ok(Call::Ask(Question::Pose))).does("returns {x, y, heading}, which is also a spot to come back to."),
    function("Robot.clearance", "degrees?", &[Pose, Base, Lidar], |a| Ok(Call::Ask(Question::Clearance(Radians(a.optional(0, -360.0, 360.0)?.unwrap_or(0.0).to_radians())))))
        .does("returns how many cm the robot could drive that way, up to 500; ahead by default."),
    function("Vision.locate", "x, y", &[Pose, Vision], |a| Ok(Call::Ask(Question::Locate(a.point()?, Meant::Thing))))
        .does("returns the spot of the thing at that point of the last picture, or in that box, however the robot has moved since."),
    function("Vision.floor", "x, y", &[Pose, Vision], |a| Ok(Call::Ask(Question::Locate(a.point()?, Meant::Floor))))
        .does("returns the spot of the floor at that point, even where something hides it."),
    function("Vision.zoom", "x, y", &[Pose, Vision], |a| a.point().map(Call::Zoom))
        .does("makes the next picture a close-up of that point, for reading; follow with <look/>."),
    function("Vision.survey", "", &[Pose, Vision], |_| Ok(Call::Journey(Journey::Survey)))
        .moves("looks all round, which may leave the robot turned, and makes the next picture a grid of those views; follow with <look/>."),
    function("Vision.find", "words", &[Pose, Camera], |a| a.name(0).map(Call::Find))
        .moves("returns the spot of that thing, or null. It tries what is in view, then where it was seen, then all round, which is slow."),
    function("Vision.findAll", "words", &[Pose, Camera, Finder], |a| a.name(0).map(Call::FindAll))
        .does("returns the spots of all such things in view, likeliest first."),
    function("Vision.people", "", &[Pose, Camera], |_| Ok(Call::Ask(Question::People))).does("returns the spots of the people in view, nearest first."),
    function("Camera.lookAt", "spot", &[Pose, Gimbal], |a| Ok(Call::Journey(Journey::LookAt(a.target(0)?)))).moves("turns the head to it."),
    function("Movement.face", "spot", &[Pose, Base], |a| Ok(Call::Journey(Journey::Face(a.target(0)?)))).moves("turns the robot to it.").for_small_models("found"),
    function("Movement.approach", "spot, gapCm?", &[Pose, Base], |a| Ok(Call::Approach(a.sought(0)?, a.gap(1)?)))
        .moves("goes up to it, and ends facing it and looking at it, with that gap between the two.").for_small_models("found"),
    function("Movement.follow", "seconds?, gapCm?, spot?", &[Pose, Base, Lidar, Camera], |a| {
        let duration = a.optional(0, 0.0, MAX_SLEEP_MS / 1000.0)?.map(Duration::from_secs_f64);
        let whom = (a.values.len() > 2).then(|| a.spot(2)).transpose()?;
        Ok(Call::Journey(Journey::Follow { duration, gap: a.gap(1)?, whom }))
    })
        .moves("keeps behind the person at that spot, or else the nearest in view, until the time is up or the robot is told to stop. It throws if it loses them.").for_small_models("seconds?"),
    function("Navigation.explore", "", &[Pose, Base, Lidar, Camera], |_| Ok(Call::Journey(Journey::Explore(Scrutiny::Usual))))
        .moves("travels to a new place from which the camera would see floor that it has not seen, and returns true; or false when there is none left."),
    function("Navigation.search", "words", &[Pose, Base, Lidar, Camera, Finder], |a| a.name(0).map(Call::SearchHome))
        .moves("looks for that thing where it was seen, and then through the whole home, for up to 10 minutes beyond the script's time. It returns its spot, from nearby, or null."),
    function("Memory.saw", "name, spot", &[Pose, Base, Learning], |a| Ok(Call::Saw(a.name(0)?, a.target(1)?))).does("keeps where a thing is."),
    function("Memory.gone", "name, spot", &[Pose, Base, Learning], |a| Ok(Call::Gone(a.name(0)?, a.sought(1)?))).does("forgets that it is there, once you have seen that it is not."),
    function("Memory.where", "words", &[Pose, Base], |a| a.name(0).map(Call::Where))
        .does("returns the spots where such things were seen, each with name and time, best first."),
    function("Camera.look", "direction", &[Gimbal], |a| Ok(Call::Move(Command::Look(a.gaze(0)?))))
        .moves(r#"turns the head: "left", "right", "up", "down" or "center"."#).for_small_models("gaze"),
    function("Camera.nudge", "direction, degrees", &[Gimbal], |a| Ok(Call::Move(Command::Nudge(a.gaze(0)?, a.angle(1)?))))
        .moves("turns it a little from where it is."),
    function("Servo.setPosition", "joint, position", &[Joints], |a| Ok(Call::Move(Command::SetJoint(a.name(0)?, JointUnits(a.number(1, -3600.0, 3600.0)?)))))
        .moves("moves a joint and waits. The position is in degrees, or in cm for a joint that slides."),
    function("Servo.getPosition", "joint", &[Joints], |a| Ok(Call::Move(Command::GetJoint(a.name(0)?))))
        .does("returns its position."),
    function("Animation.play", "name", &[Animations], |a| Ok(Call::Move(Command::Play(a.name(0)?))))
        .moves("plays an animation and waits.").for_small_models("animation"),
    function("Led.set", "color", &[Lights], |a| Ok(Call::Move(Command::SetLight(a.name(0)?))))
        .does(r##"sets the lights: a name such as "red", "#ff8800" or "off"."##).for_small_models("color"),
    function("ControlCommand", "skill, command, ...fields", &[Commands], |a| {
        let arguments = a.values.iter().skip(2).cloned().collect();
        Ok(Call::Bridge(BridgeCall::Command { group: a.name(0)?, command: a.name(1)?, arguments }))
    })
        .moves("uses the rest of the robot and returns the response. Give the fields in order, or as one object; those left out keep their defaults.").for_small_models("command"),
    function("Navigation.goTo", "placeOrSpot", &[Navigation], |a| Ok(match a.get(0).is_object() {
        true => Call::GoTo(Destination::Spot(a.spot(0)?)),
        false => Call::GoTo(Destination::Place(a.name(0)?)),
    }))
        .moves("travels to a known place, or onto a spot of free floor, and waits.").for_small_models("name"),
    function("Navigation.remember", "place", &[Navigation, Learning], |a| a.name(0).map(Call::RememberPlace))
        .does("names where the robot stands.").for_small_models("name"),
    function("Navigation.forget", "place", &[Navigation, Learning], |a| a.name(0).map(Call::ForgetPlace))
        .does("undoes that."),
    function("Navigation.iAmAt", "place", &[Navigation, Pose], |a| a.name(0).map(Call::BeAt))
        .does("mends lost bearings, when a person says that the robot is at that known place."),
    function("Documents.search", "words", &[Documents], |a| a.name(0).map(Call::SearchDocuments))
        .does("returns the passages of the owner's documents that best match; print it and <look/> to read it."),
    function("Audio.play", "name", &[Sounds], |a| a.name(0).map(Call::PlaySound)).does("plays a sound and waits."),
    function("Notify.send", "text, {picture}?", &[Owner], |a| Ok(Call::Notify { text: a.text(0)?, wants_picture: a.option(1, "picture")? }))
        .does("sends a notice to the owner's phone, with what the camera sees if picture is true. It returns whether that got through."),

    function("Audio.say", "text", &[], |a| Ok(Call::Say { text: a.text(0)?, waits: false })).does("speaks from a script."),
    function("Audio.sayWait", "text", &[], |a| Ok(Call::Say { text: a.text(0)?, waits: true })).does("speaks and waits."),
    function("Audio.ask", "text, seconds?", &[], |a| Ok(Call::Question(a.text(0)?, Duration::from_secs_f64(a.optional(1, 1.0, 600.0)?.unwrap_or(15.0)))))
        .does("speaks, and returns the next thing that a person says, or null after 15 seconds."),
    function("getVar", "name", &[], |a| a.name(0).map(Call::GetVar)).does("returns a variable."),
    function("setVar", "name, value", &[], |a| Ok(Call::SetVar(a.name(0)?, a.get(1).clone()))).does("sets one; null removes it."),
    function("sleep", "ms", &[], |a| Ok(Call::Sleep(Duration::from_secs_f64(a.number(0, 0.0, MAX_SLEEP_MS)? / 1000.0)))).does("waits."),
    // The prelude has made one text of the values.
    function("print", "...values", &[], |a| Ok(Call::Print(a.get(0).as_str().unwrap_or_default().replace('\0', "\\0"))))
        .does("adds a line to the script's output."),
    // The prelude runs the text that this returns.
    function("Skills.run", "name, ...args", &[], |a| a.name(0).map(Call::SkillSource)).moves("runs one.").for_small_models("name"),
    function("Skills.source", "name", &[], |a| a.name(0).map(Call::SkillSource)).does("returns its text."),
    function("Memory.search", "words", &[Learning], |a| a.name(0).map(Call::Search))
        .does("returns earlier conversations that hold those words; print it and <look/> to read it."),
    function("Schedule.after", "seconds, text", &[Learning], |a| {
        a.at_most(2)?;
        Ok(Call::Schedule(When::After(Duration::from_secs_f64(a.number(0, 0.0, A_YEAR)?)), a.reminder(1)?))
    })
        .does("gives the robot text as a request, then, even after a restart. It returns an id. Where it is already clear what to do or say, give any Schedule call, in place of text, a function that uses no variable from outside itself: it runs with no model call.").for_small_models(r#"seconds ", " request"#),
    function("Schedule.at", "time, text, {daily}?", &[Learning], |a| {
        let is_daily = a.option(2, "daily")?;
        Ok(Call::Schedule(When::At { time: a.name(0)?, is_daily }, a.reminder(1)?))
    })
        .does(r#"does so at "07:30" or "2030-01-31T07:30", local time; with {daily: true}, every day."#),
    function("Schedule.when", "event, text", &[Learning], |a| a.at_most(2).and(Ok(Call::Schedule(When::On(a.name(0)?), a.reminder(1)?))))
        .does(r#"does so once, on "person arrives", "person leaves", "scene changes" or a comparison on a variable, such as "battery.percentage < 0.2"."#),
    function("Schedule.list", "", &[Learning], |_| Ok(Call::ListSchedules)).does("returns what is scheduled."),
    function("Schedule.cancel", "id", &[Learning], |a| Ok(Call::CancelSchedule(a.number(0, 1.0, 1e15)? as i64))).does("removes one."),
    function("Skills.save", "name, description, source", &[Learning], |a| Ok(Call::SaveSkill { name: a.name(0)?, description: a.name(1)?, source: a.text(2)? }))
        .does("keeps a routine that a person teaches or corrects: source is script text, or a function that uses nothing outside itself.").for_small_models(r#"name ", " sentence ", () => { " steps " }""#),
    function("Skills.forget", "name", &[Learning], |a| a.name(0).map(Call::ForgetSkill)).does("removes it."),
];

const STARTS: &str = "starts moving and returns: follow with sleep(ms), then Movement.stop().";

const ARCS: &str = "drives along a circle and waits; negative degrees back up along it.";

/// `side` is 1 for the left and -1 for the right.
fn arc(side: f64, a: &Arguments) -> Result<Call, Refusal> {
    let radius = a.number(0, 10.0, 10_000.0)? / 100.0;
    Ok(Call::Move(Command::Arc {
        radius: Meters(radius * side),
        distance: Meters(radius * a.angle(1)?.0),
        speed: a.speed(2)?,
    }))
}

fn start(direction: Direction, a: &Arguments) -> Result<Call, Refusal> {
    Ok(Call::Move(Command::Start(direction, a.speed(0)?)))
}

const fn function(
    name: &'static str,
    arguments: &'static str,
    needs: &'static [Need],
    call: Handler,
) -> Function {
    Function { name, arguments, help: "", needs, moves: false, grammar: None, call }
}

impl Function {
    const fn does(self, help: &'static str) -> Self {
        Self { help, ..self }
    }

    const fn moves(self, help: &'static str) -> Self {
        Self { help, moves: true, ..self }
    }

    const fn for_small_models(self, grammar: &'static str) -> Self {
        Self { grammar: Some(grammar), ..self }
    }
}

#[cfg(test)]
mod tests {
    use std::{env, fs};

    use super::*;

    const MANUAL: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/scripts.md");
    const HEADING: &str =
        "| Call | What it does | Needs | Can move the robot |\n|---|---|---|---|\n";

    fn row(Function { name, arguments, help, needs, moves, .. }: &Function) -> String {
        let help = help[..1].to_uppercase() + &help[1..].replace("<look/>", "`<look/>`");
        let needs = needs.iter().map(|need| format!("{need:?}")).collect::<Vec<_>>().join(", ");
        format!(
            "| `{name}({arguments})` | {help} | {needs} | {} |\n",
            if *moves { "Yes" } else { "" }
        )
    }

    #[test]
    fn the_manual_has_the_table() {
        let manual = fs::read_to_string(MANUAL).unwrap();
        let (before, rest) = manual.split_once(HEADING).unwrap();
        let (_, after) = rest.split_once("\n\n").unwrap();
        let rows: String = FUNCTIONS.iter().map(row).collect();
        let current = format!("{before}{HEADING}{rows}\n{after}");
        if env::var("INSTA_UPDATE").is_ok_and(|when| when == "always") {
            fs::write(MANUAL, &current).unwrap();
        }
        assert!(
            fs::read_to_string(MANUAL).unwrap() == current,
            "Run INSTA_UPDATE=always cargo test."
        );
    }
}
