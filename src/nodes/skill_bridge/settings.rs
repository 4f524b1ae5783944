use std::{collections::BTreeMap, time::Duration};

use params::{Reader, Settings};

use crate::mcp::settings::Address;

pub struct BridgeSettings {
    pub allow: Vec<String>,
    pub publish: Vec<String>,
    pub watch: Vec<String>,
    /// Pairs of a node and one of its parameters.
    pub parameters: Vec<(String, String)>,
    pub unasked: Vec<String>,
    pub moving: Vec<String>,
    pub still: Vec<String>,
    /// Pairs of a name and the user's words for it.
    pub descriptions: Vec<(String, String)>,
    pub call_timeout: Duration,
    pub action_timeout: Duration,
    pub max_response_bytes: usize,
    pub map_frame: String,
    pub base_frame: String,
    pub mcp: BTreeMap<String, Address>,
}

impl Settings for BridgeSettings {
    fn read(p: &mut Reader) -> Self {
        Self {
            allow: p.list(
                "allow",
                "Names or patterns of the services, actions and MCP tools that the model may call.",
            ),
            publish: p.list("publish", "Names or patterns of the topics that it may publish to."),
            watch: p.list(
                "watch",
                "Names or patterns of the topics whose latest value it is shown, or of one field, \
                 as battery_state.percentage.",
            ),
            parameters: pairs(
                p,
                "parameters",
                ":",
                "node:parameter",
                "The parameters that it may read and set",
            ),
            unasked: p.list(
                "unasked",
                "Names or patterns of the allowed commands that it may also call on an impulse.",
            ),
            moving: p
                .list("moving", "Names or patterns of services and topics that move the robot."),
            still: p.list("still", "Names or patterns of actions that do not."),
            descriptions: pairs(
                p,
                "descriptions",
                ": ",
                "name: text",
                "Your own words for commands and watched topics",
            ),
            call_timeout: p.seconds(
                "call_timeout",
                10.0,
                0.1..=600.0,
                "Seconds to wait for a service to answer or, just after a start, for a command to be found.",
            ),
            action_timeout: p.seconds(
                "action_timeout",
                600.0,
                0.1..=86400.0,
                "Seconds after which an action is cancelled.",
            ),
            max_response_bytes: p.count(
                "max_response_kib",
                16,
                1..=64,
                "A larger response is cut.",
            ) << 10,
            map_frame: p.text("places.map_frame", "map", "The TF frame that places are stored in."),
            base_frame: p.text("places.base_frame", "base_link", "The robot's own TF frame."),
            // One of them starts a program.
            mcp: p.read_only(|p| p.named_groups("mcp", Address::read)),
        }
    }
}

fn pairs(
    p: &mut Reader,
    name: &str,
    separator: &str,
    form: &str,
    description: &str,
) -> Vec<(String, String)> {
    let items = p.list(name, &format!("{description}, each as \"{form}\"."));
    let split = items.iter().filter_map(|item| item.split_once(separator));
    let pairs: Vec<_> =
        split.map(|(left, right)| (left.trim().to_owned(), right.trim().to_owned())).collect();
    p.require(name, pairs.len() == items.len(), &format!("a list of texts like \"{form}\""));
    pairs
}
