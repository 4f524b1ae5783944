use std::time::Duration;

use protocol::{
    Refusal,
    brain::Form,
    commands::BridgeCall,
    movement::{Command, Meters},
    navigation::{Journey, Question, Spot, Target},
    sight::{Clue, Point},
};
use serde_json::Value;

/// What a script has asked for, with its arguments checked and in SI units.
#[derive(Debug, PartialEq)]
pub enum Call {
    Move(Command),
    Journey(Journey),
    Ask(Question),
    Zoom(Point),
    GoTo(Destination),
    RememberPlace(String),
    ForgetPlace(String),
    BeAt(String),
    Saw(String, Target),
    Gone(String, Sought),
    Where(String),
    Find(String),
    FindAll(String),
    SearchHome(String),
    Approach(Sought, Option<Meters>),
    Schedule(When, Reminder),
    ListSchedules,
    CancelSchedule(i64),
    Sleep(Duration),
    Say {
        text: String,
        waits: bool,
    },
    /// With how long to wait for the answer.
    Question(String, Duration),
    Notify {
        text: String,
        wants_picture: bool,
    },
    Print(String),
    GetVar(String),
    SetVar(String, Value),
    Search(String),
    SearchDocuments(String),
    PlaySound(String),
    Bridge(BridgeCall),
    SaveSkill {
        name: String,
        description: String,
        source: String,
    },
    SkillSource(String),
    ForgetSkill(String),
}

/// A spot, with what it says of the thing that is there.
#[derive(Debug, PartialEq)]
pub struct Sought {
    /// Or why its distance is not known.
    pub spot: Result<Spot, Refusal>,
    pub clue: Clue,
    /// The spot is where the robot stood, and which way it looked.
    pub is_viewpoint: bool,
    /// The finder has known it by its name, and so would again.
    pub was_recognised: bool,
}

#[derive(Debug, PartialEq)]
pub enum Destination {
    Place(String),
    Spot(Spot),
}

#[derive(Debug, PartialEq)]
pub enum When {
    After(Duration),
    At { time: String, is_daily: bool },
    On(String),
}

#[derive(Debug, PartialEq)]
pub struct Reminder {
    pub form: Form,
    pub text: String,
}

impl Call {
    /// Whether this waits on the robot. Other calls do not excuse a script from its computing limit.
    pub fn waits(&self) -> bool {
        match self {
            Self::Sleep(duration) => *duration >= Duration::from_millis(1),
            Self::Find(_)
            | Self::SearchHome(_)
            | Self::Approach(..)
            | Self::PlaySound(_)
            | Self::Question(..)
            | Self::Notify { .. }
            | Self::Bridge(_)
            | Self::Journey(_)
            | Self::GoTo(_) => true,
            Self::Move(command) => !matches!(
                command,
                Command::Start(..) | Command::Stop | Command::GetJoint(_) | Command::SetLight(_)
            ),
            _ => false,
        }
    }
}
