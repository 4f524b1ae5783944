//! The script API: from a function's name and arguments to a checked call.

use std::time::Duration;

use serde_json::Value;

use crate::{
    body::{Command, Direction, Gaze, Meters, Radians, Speed},
    commands::BridgeCall,
    memory::Skill,
    text,
};

/// What the sandbox defines, besides `print` and `console`.
pub const FUNCTIONS: [&str; 27] = [
    "Movement.forward",
    "Movement.reverse",
    "Movement.left",
    "Movement.right",
    "Movement.stop",
    "Movement.drive",
    "Movement.turnLeft",
    "Movement.turnRight",
    "Servo.setPosition",
    "Servo.getPosition",
    "Camera.look",
    "Camera.nudge",
    "Animation.play",
    "Led.set",
    "Audio.say",
    "Audio.sayWait",
    "Memory.search",
    "Navigation.goTo",
    "Navigation.remember",
    "Navigation.forget",
    "Skills.save",
    "Skills.source",
    "Skills.forget",
    "ControlCommand",
    "getVar",
    "setVar",
    "sleep",
];

const MAX_CM: f64 = 10_000.0;
const MAX_DEGREES: f64 = 3600.0;
const MAX_SLEEP_MS: f64 = 3_600_000.0;
const MAX_NAME_BYTES: usize = 200;

#[derive(Debug, PartialEq)]
pub enum Call {
    Move(Command),
    Sleep(Duration),
    Say { text: String, waits: bool },
    Print(String),
    GetVar(String),
    SetVar(String, Value),
    Search(String),
    Bridge(BridgeCall),
    SaveSkill(Skill),
    SkillSource(String),
    ForgetSkill(String),
}

impl Call {
    /// The error tells the model what to do differently.
    pub fn parse(function: &str, values: &[Value]) -> Result<Self, String> {
        let a = Arguments { function, values };
        let start = |direction| Ok(Self::Move(Command::Start(direction, a.speed(0)?)));
        Ok(Self::Move(match function {
            "Movement.forward" => return start(Direction::Forward),
            "Movement.reverse" => return start(Direction::Reverse),
            "Movement.left" => return start(Direction::Left),
            "Movement.right" => return start(Direction::Right),
            "Movement.stop" => Command::Stop,
            "Movement.drive" => {
                Command::Drive(Meters(a.number(0, "cm", -MAX_CM, MAX_CM)? / 100.0), a.speed(1)?)
            }
            "Movement.turnLeft" => Command::Turn(a.angle(0)?, a.speed(1)?),
            "Movement.turnRight" => Command::Turn(Radians(-a.angle(0)?.0), a.speed(1)?),
            "Servo.setPosition" => Command::SetJoint(a.name(0, "joint")?, a.angle(1)?),
            "Servo.getPosition" => Command::GetJoint(a.name(0, "joint")?),
            "Camera.look" => Command::Look(a.gaze(0)?),
            "Camera.nudge" => Command::Nudge(a.gaze(0)?, a.angle(1)?),
            "Animation.play" => Command::Play(a.name(0, "name")?),
            "Led.set" => Command::SetLight(a.name(0, "color")?),
            "Audio.say" | "Audio.sayWait" => {
                return Ok(Self::Say {
                    text: a.text(0, "text")?,
                    waits: function == "Audio.sayWait",
                });
            }
            "Memory.search" => return a.name(0, "words").map(Self::Search),
            "ControlCommand" => {
                let (skill, command) = (a.name(0, "skill")?, a.name(1, "command")?);
                let arguments = values.iter().skip(2).cloned().collect();
                return Ok(Self::Bridge(BridgeCall::Command { skill, command, arguments }));
            }
            "Navigation.goTo" => return Ok(Self::Bridge(BridgeCall::GoTo(a.name(0, "place")?))),
            "Navigation.remember" => {
                return Ok(Self::Bridge(BridgeCall::Remember(a.name(0, "place")?)));
            }
            "Navigation.forget" => {
                return Ok(Self::Bridge(BridgeCall::Forget(a.name(0, "place")?)));
            }
            "Skills.save" => {
                let (name, description) = (a.name(0, "name")?, a.name(1, "description")?);
                return Ok(Self::SaveSkill(Skill {
                    name,
                    description,
                    source: a.text(2, "source")?,
                }));
            }
            "Skills.source" => return a.name(0, "name").map(Self::SkillSource),
            "Skills.forget" => return a.name(0, "name").map(Self::ForgetSkill),
            "getVar" => return a.name(0, "name").map(Self::GetVar),
            "setVar" => return Ok(Self::SetVar(a.name(0, "name")?, a.get(1).clone())),
            "print" => return a.text(0, "text").map(|text| Self::Print(text.replace('\0', "\\0"))),
            "sleep" => {
                return Ok(Self::Sleep(Duration::from_secs_f64(
                    a.number(0, "ms", 0.0, MAX_SLEEP_MS)? / 1000.0,
                )));
            }
            _ => return Err(format!("{function} does not exist.")),
        }))
    }

    /// Whether this waits on the robot. Other calls do not excuse a script from its computing limit.
    pub fn waits(&self) -> bool {
        match self {
            Self::Sleep(duration) => *duration >= Duration::from_millis(1),
            Self::Bridge(_) => true,
            Self::Move(command) => !matches!(
                command,
                Command::Start(..) | Command::Stop | Command::GetJoint(_) | Command::SetLight(_)
            ),
            _ => false,
        }
    }
}

struct Arguments<'a> {
    function: &'a str,
    values: &'a [Value],
}

impl Arguments<'_> {
    fn get(&self, index: usize) -> &Value {
        self.values.get(index).unwrap_or(&Value::Null)
    }

    fn wrong(&self, index: usize, name: &str, allowed: &str) -> String {
        let given = match self.get(index) {
            Value::Null => "missing".into(),
            value => text::cut(&value.to_string(), 60),
        };
        format!("{}: {name} is {given}, but must be {allowed}.", self.function)
    }

    fn number(&self, index: usize, name: &str, min: f64, max: f64) -> Result<f64, String> {
        (self.get(index).as_f64().filter(|number| (min..=max).contains(number)))
            .ok_or_else(|| self.wrong(index, name, &format!("a number from {min} to {max}")))
    }

    fn angle(&self, index: usize) -> Result<Radians, String> {
        Ok(Radians(self.number(index, "degrees", -MAX_DEGREES, MAX_DEGREES)?.to_radians()))
    }

    fn speed(&self, index: usize) -> Result<Option<Speed>, String> {
        if self.get(index).is_null() {
            Ok(None)
        } else {
            self.number(index, "speed", 1.0, 255.0).map(Speed::new)
        }
    }

    fn text(&self, index: usize, name: &str) -> Result<String, String> {
        match self.get(index) {
            Value::String(text) if text.contains('\0') && self.function != "print" => {
                Err(self.wrong(index, name, "text with no NUL character"))
            }
            Value::String(text) => Ok(text.clone()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(self.wrong(index, name, "text")),
        }
    }

    fn name(&self, index: usize, name: &str) -> Result<String, String> {
        Some(self.text(index, name)?)
            .filter(|text| (1..=MAX_NAME_BYTES).contains(&text.len()))
            .ok_or_else(|| self.wrong(index, name, &format!("1 to {MAX_NAME_BYTES} characters")))
    }

    fn gaze(&self, index: usize) -> Result<Gaze, String> {
        (self.get(index).as_str().and_then(|word| word.parse().ok())).ok_or_else(|| {
            self.wrong(index, "direction", r#""left", "right", "up", "down" or "center""#)
        })
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn script_units_become_si() {
        assert_eq!(
            Call::parse("Movement.drive", &[json!(-30), json!(75)]),
            Ok(Call::Move(Command::Drive(Meters(-0.3), Speed::new(75.0))))
        );
        assert_eq!(
            Call::parse("Movement.turnRight", &[json!(180)]),
            Ok(Call::Move(Command::Turn(Radians(-std::f64::consts::PI), None)))
        );
    }

    #[test]
    fn absurd_arguments_are_refused_with_what_is_allowed() {
        for (function, value, expected) in [
            (
                "Movement.drive",
                json!("NaN"),
                "Movement.drive: cm is \"NaN\", but must be a number from -10000 to 10000.",
            ),
            (
                "Movement.forward",
                json!(0),
                "Movement.forward: speed is 0, but must be a number from 1 to 255.",
            ),
            ("sleep", json!(true), "sleep: ms is true, but must be a number from 0 to 3600000."),
            ("Animation.play", json!(null), "Animation.play: name is missing, but must be text."),
            (
                "Audio.say",
                json!("a\0"),
                "Audio.say: text is \"a\\u0000\", but must be text with no NUL character.",
            ),
        ] {
            assert_eq!(Call::parse(function, &[value]), Err(expected.into()));
        }
    }

    #[test]
    fn every_function_that_the_sandbox_defines_is_known() {
        for function in FUNCTIONS {
            assert_ne!(Call::parse(function, &[]), Err(format!("{function} does not exist.")));
        }
    }
}
