//! The tools, as clients are told of them and call them.

use rmcp::model::{self, CallToolRequestParams, ToolAnnotations};
use serde::Deserialize;
use serde_json::{Value, json};

pub const INSTRUCTIONS: &str = "This is a real robot among people. Call look to see through its camera, then \
    run_script to act, with look set so that each step costs one call. Point at things with Vision.locate(x, y), \
    and let the robot measure and find its own way. status lists what it has. stop ends all motion. \
    A call that acts is halted after 110 s, so split a long errand into steps.";

#[derive(Deserialize)]
#[serde(tag = "name", content = "arguments", rename_all = "snake_case", deny_unknown_fields)]
pub enum Tool {
    Look {},
    RunScript { source: String, look: Option<bool> },
    Ask { text: String },
    Status {},
    Stop {},
}

#[derive(Clone, Copy, PartialEq)]
enum Effect {
    Reads,
    Stops,
    Acts,
}

impl Tool {
    pub fn read(request: CallToolRequestParams) -> serde_json::Result<Self> {
        // A stop must not fail for what was sent with it.
        let arguments = request.arguments.filter(|_| request.name != "stop").unwrap_or_default();
        serde_json::from_value(json!({"name": request.name, "arguments": arguments}))
    }
}

/// `scripts` describes the functions that the robot has now.
pub fn list(scripts: &str) -> Vec<model::Tool> {
    let source = json!({"type": "string", "description": "JavaScript, such as: Movement.turnLeft(90); Movement.drive(50)"});
    let look = json!({"type": "boolean", "description": "Whether to return a new picture too, as look would."});
    let text = json!({"type": "string", "description": "What a person would say to the robot."});
    vec![
        tool(
            "look",
            Effect::Reads,
            "Returns what the robot's camera sees, where the robot stands, and how far it could drive each way. \
             Vision.locate(x, y) in later scripts points into this picture, from 0 to 1000 each way, as its edges show.",
            json!({}),
            &[],
        ),
        tool(
            "run_script",
            Effect::Acts,
            scripts,
            json!({"source": source, "look": look}),
            &["source"],
        ),
        tool(
            "ask",
            Effect::Acts,
            "Gives a request to the robot's own model, which may talk and move. Returns what it said, once it has finished.",
            json!({"text": text}),
            &["text"],
        ),
        tool(
            "status",
            Effect::Reads,
            "Says what the robot has and is doing, and lists every function that its scripts can call.",
            json!({}),
            &[],
        ),
        tool(
            "stop",
            Effect::Stops,
            "Ends all motion at once, and every script and request, also while another call is running. \
             The robot can move again afterwards.",
            json!({}),
            &[],
        ),
    ]
}

fn tool(
    name: &'static str,
    effect: Effect,
    description: &str,
    properties: Value,
    required: &[&str],
) -> model::Tool {
    let schema = json!({"type": "object", "properties": properties, "required": required, "additionalProperties": false});
    let acts = effect == Effect::Acts;
    let hints = ToolAnnotations::new()
        .read_only(effect == Effect::Reads)
        .destructive(acts)
        .idempotent(!acts)
        .open_world(acts);
    model::Tool::new(name, description.to_owned(), model::object(schema)).with_annotations(hints)
}
