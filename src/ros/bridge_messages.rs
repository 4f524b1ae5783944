//! The values of [`crate::commands`] as messages, both ways.

use r2r::autonomous_ai::{msg, srv::CallCommand};
use serde_json::json;
use strum::IntoEnumIterator;

use super::{mirror::mirror, string};
use crate::{
    commands::{
        BridgeCall, BridgeState, CommandKind, Entry as Command, FieldInfo as Field, Reading,
    },
    script::Answer,
};

pub const CATALOG_TOPIC: &str = "skill_bridge/catalog";

pub const CALL_SERVICE: &str = "_internal/skill_bridge/call";
pub const KEEP_SERVICE: &str = "_internal/skill_bridge/keep";

const COMMAND: u8 = CallCommand::Request::COMMAND as u8;
const GO_TO: u8 = CallCommand::Request::GO_TO as u8;
const REMEMBER: u8 = CallCommand::Request::REMEMBER as u8;
const FORGET: u8 = CallCommand::Request::FORGET as u8;
const FORGET_ALL: u8 = CallCommand::Request::FORGET_ALL as u8;

mirror!(Field { name, signature, default_value });
mirror!(Reading { name, value, age });
mirror!(BridgeState { can_navigate, places } lists { readings });
mirror!(Command {
    kind, name, node, skill, command, interface, constants, description, enabled, moves, problem
} lists { fields });

impl From<CommandKind> for u8 {
    fn from(kind: CommandKind) -> Self {
        match kind {
            CommandKind::Service => msg::Command::SERVICE as u8,
            CommandKind::Action => msg::Command::ACTION as u8,
            CommandKind::Topic => msg::Command::TOPIC as u8,
            CommandKind::Watched => msg::Command::WATCHED as u8,
            CommandKind::Parameter => msg::Command::PARAMETER as u8,
        }
    }
}

/// A later version's kind does no harm as a service: the bridge alone decides how to call it.
impl From<u8> for CommandKind {
    fn from(number: u8) -> Self {
        Self::iter().find(|kind| u8::from(*kind) == number).unwrap_or_default()
    }
}

/// A description may come from a file, and so hold a NUL.
pub fn command(entry: Command) -> msg::Command {
    Command { description: string(&entry.description), ..entry }.into()
}

pub fn call_request(id: u64, call: BridgeCall, may_move: bool) -> CallCommand::Request {
    let of_place = |kind, place| (kind, String::new(), place, Vec::new());
    let (kind, skill, command, arguments) = match call {
        BridgeCall::Command { skill, command, arguments } => (COMMAND, skill, command, arguments),
        BridgeCall::GoTo(place) => of_place(GO_TO, place),
        BridgeCall::Remember(place) => of_place(REMEMBER, place),
        BridgeCall::Forget(place) => of_place(FORGET, place),
        BridgeCall::ForgetAll => of_place(FORGET_ALL, String::new()),
    };
    CallCommand::Request {
        id,
        kind,
        skill: string(&skill),
        command: string(&command),
        arguments: json!(arguments).to_string(),
        may_move,
    }
}

/// `None` for a request that [`call_request`] could not have made.
pub fn call(
    CallCommand::Request { kind, skill, command, arguments, .. }: CallCommand::Request,
) -> Option<BridgeCall> {
    Some(match kind {
        COMMAND => BridgeCall::Command {
            skill,
            command,
            arguments: serde_json::from_str(&arguments).ok()?,
        },
        GO_TO => BridgeCall::GoTo(command),
        REMEMBER => BridgeCall::Remember(command),
        FORGET => BridgeCall::Forget(command),
        FORGET_ALL => BridgeCall::ForgetAll,
        _ => return None,
    })
}

pub fn call_response(answer: Answer) -> CallCommand::Response {
    CallCommand::Response {
        success: answer.is_ok(),
        result: answer.map_or_else(|error| string(&error), |value| value.to_string()),
    }
}

pub fn answer(CallCommand::Response { success, result }: CallCommand::Response) -> Answer {
    if success {
        serde_json::from_str(&result).map_err(|error| error.to_string())
    } else {
        Err(result)
    }
}
