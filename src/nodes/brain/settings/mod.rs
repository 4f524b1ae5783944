mod trigger;

use std::{collections::BTreeMap, time::Duration};

use language::{ENGLISH, Language};
use model::{Effort, EndpointSettings};
use params::{Reader, Settings};
use protocol::Tokens;
use script::ScriptLimits;
use serde::Serialize;
pub use trigger::{STALE, Trigger};

use crate::library::{self, Files, Library, MAX_INSTRUCTION_BYTES};

const DEFAULT_SPEAK_SCRIPT: &str = r#"Audio.sayWait(getVar("$AutonomousAIResponse"));"#;

pub struct BrainSettings {
    pub model: ModelSettings,
    /// A vision model that describes pictures to a `model` that reads only text.
    pub captioner: Option<EndpointSettings>,
    pub persona: Persona,
    pub max_iterations: usize,
    pub may_drive_unasked: bool,
    pub logs_conversation: bool,
    pub stop_words: Vec<String>,
    /// `None` while it is the default, which need not be run.
    pub speak_script: Option<String>,
    pub phrases: Phrases,
    pub files: Files,
    pub triggers: BTreeMap<String, Trigger>,
    pub notify_url: Option<reqwest::Url>,
    pub visitors: Visitors,
    /// Zero keeps no trace.
    pub trace_bytes: u64,
    pub prices: Prices,
    pub compact_every: usize,
    pub max_stored_messages: usize,
    pub keeps_crops: bool,
    pub goal: GoalLimits,
    pub budget: BudgetLimits,
    pub variables: VariableNames,
    pub script: ScriptLimits,
}

/// What the robot says with no model.
pub struct Phrases {
    pub giving_up: String,
    pub model_failed: String,
    pub out_of_tokens: String,
    pub resting: String,
    pub excuse_me: String,
}

/// How much of what people say stays with the robot.
pub struct Visitors {
    pub may_teach: bool,
    pub conversation_ends: Option<Duration>,
    pub history_expires: Option<Duration>,
}

/// For a million tokens.
pub struct Prices {
    input: f64,
    cached: f64,
    output: f64,
}

pub struct GoalLimits {
    pub max_failures: usize,
    pub stall: Duration,
}

pub struct BudgetLimits {
    pub tokens_per_day: u64,
    pub own_calls_per_hour: u32,
    pub own_calls_per_day: u32,
}

/// The variables that `brain` keeps up to date.
pub struct VariableNames {
    pub request: String,
    pub response: String,
    pub emotion: String,
}

pub struct ModelSettings {
    pub is_enabled: bool,
    pub endpoint: EndpointSettings,
    pub vision: bool,
    pub small: bool,
    pub max_tokens: usize,
    pub effort: Effort,
}

#[derive(Serialize)]
pub struct Persona {
    pub name: String,
    pub robot_type: String,
    pub traits: Vec<String>,
    pub interests: String,
    pub instructions: String,
    #[serde(skip)]
    pub language: Option<Language>,
}

impl Settings for BrainSettings {
    fn check_files(&self) -> anyhow::Result<()> {
        let skills = Library::load(&self.files)?.skills;
        for (name, skill) in
            self.triggers.iter().filter_map(|(name, trigger)| Some((name, trigger.skill.as_ref()?)))
        {
            anyhow::ensure!(
                library::skill_named(&skills, skill).is_some(),
                "Parameter triggers.{name}.skill is {skill:?}, but skills_dir has no {skill}.js."
            );
        }
        Ok(())
    }

    fn read(p: &mut Reader) -> Self {
        let persona = p.group("persona", Persona::read);
        let phrasebook =
            persona.language.as_ref().and_then(Language::phrasebook).unwrap_or(&ENGLISH);
        // English ones are understood everywhere, and a stop must not be missed.
        let local_stop_words =
            phrasebook.stop_words.iter().filter(|word| !ENGLISH.stop_words.contains(word));
        let stop_words: Vec<_> =
            ENGLISH.stop_words.iter().chain(local_stop_words).copied().collect();
        let mut phrase = |name: &str, default, when: &str| {
            p.text(
                &format!("phrases.{name}"),
                default,
                &format!("What the robot says when {when}."),
            )
        };
        Self {
            phrases: Phrases {
                giving_up: phrase(
                    "giving_up",
                    phrasebook.giving_up,
                    "it gives up. {reason} stands for the reason, in English",
                ),
                model_failed: phrase(
                    "model_failed",
                    phrasebook.model_failed,
                    "it cannot answer a person",
                ),
                out_of_tokens: phrase(
                    "out_of_tokens",
                    phrasebook.out_of_tokens,
                    "the day's tokens are spent",
                ),
                resting: phrase("resting", phrasebook.resting, "its own calls are spent"),
                excuse_me: phrase("excuse_me", phrasebook.excuse_me, "someone stands in its way"),
            },
            model: p.group("model", ModelSettings::read),
            captioner: Some(p.group("captioner", EndpointSettings::read))
                .filter(|captioner| captioner.provider.is_some() || captioner.base_url.is_some()),
            persona,
            max_iterations: p.count(
                "max_iterations",
                50,
                1..=1000,
                "The most model calls that one request may take.",
            ),
            may_drive_unasked: p.flag(
                "may_drive_unasked",
                false,
                "Whether the robot may move about when nobody asked it to.",
            ),
            logs_conversation: p.flag(
                "log_conversation",
                false,
                "Whether what is said, thought and run goes into ROS's log files, which no reset \
                 can erase.",
            ),
            stop_words: p.list_or(
                "stop_words",
                &stop_words,
                "A request with one of these in it halts the robot at once. By default, \
                 persona.language adds its own.",
            ),
            speak_script: p
                .optional_text(
                    "speak_script",
                    DEFAULT_SPEAK_SCRIPT,
                    "JavaScript that is run to say each sentence.",
                )
                .filter(|script| {
                    script.trim_end_matches(';') != DEFAULT_SPEAK_SCRIPT.trim_end_matches(';')
                }),
            files: p.read_only(Files::read),
            triggers: p.named_groups("triggers", Trigger::read),
            notify_url: p.group("notify", read_notify_url),
            visitors: p.group("memory", Visitors::read),
            trace_bytes: (p.count(
                "trace.max_mib",
                0,
                0..=10_000,
                "The disk space for a trace of each model call. 0: no trace.",
            ) as u64)
                << 20,
            prices: p.group("prices", Prices::read),
            compact_every: p.count(
                "compact_every",
                50,
                10..=1000,
                "How many messages make the soul be rewritten.",
            ),
            max_stored_messages: p.count(
                "memory.max_messages",
                200_000,
                100..=10_000_000,
                "How many compacted messages stay searchable.",
            ),
            keeps_crops: p.flag(
                "memory.crops",
                true,
                "Whether a sighting is stored with a small picture of the thing.",
            ),
            goal: p.group("goal", |p| GoalLimits {
                max_failures: p.count(
                    "max_failures",
                    5,
                    1..=100,
                    "Failures in a row after which the robot gives up.",
                ),
                stall: p.seconds(
                    "stall_seconds",
                    120.0,
                    1.0..=86400.0,
                    "Seconds without progress after which it does.",
                ),
            }),
            budget: p.group("budget", BudgetLimits::read),
            variables: p.group("variables", |p| VariableNames {
                request: p.text(
                    "request",
                    "$AutonomousAIRequest",
                    "The variable that holds the last request.",
                ),
                response: p.text(
                    "response",
                    "$AutonomousAIResponse",
                    "The variable that holds the last sentence.",
                ),
                emotion: p.text(
                    "emotion",
                    "$AutonomousAIEmotion",
                    "The variable that holds the emotion.",
                ),
            }),
            script: p.group("script", ScriptLimits::read),
        }
    }
}

fn read_notify_url(p: &mut Reader) -> Option<reqwest::Url> {
    let (example, description) =
        ("https://ntfy.example.org/my-robot", "An ntfy topic's address, for notices to the owner.");
    let mut url = model::read_address(p, "url", example, description)?;
    let path = url.path().trim_end_matches('/').to_owned();
    p.require("url", !path.is_empty(), &format!("an address with a topic, such as {example}"));
    url.set_path(&path);
    Some(url)
}

impl ModelSettings {
    fn read(p: &mut Reader) -> Self {
        Self {
            is_enabled: p.flag(
                "enabled",
                true,
                "Whether the robot has a model. Without one, only scripts and MCP clients drive \
                 it.",
            ),
            endpoint: EndpointSettings::read(p),
            vision: p.flag(
                "vision",
                true,
                "Whether the model reads pictures. With a captioner it is sent none.",
            ),
            small: p.flag(
                "small",
                false,
                "For models under about 4 billion parameters: a short prompt with examples, and a \
                 grammar where the server takes one.",
            ),
            max_tokens: p.count("max_tokens", 2048, 16..=128_000, "The longest reply, in tokens."),
            effort: p.choice(
                "reasoning_effort",
                &Effort::CHOICES,
                "How much the model reasons first. More is slower, and counts against max_tokens.",
            ),
        }
    }
}

impl Visitors {
    fn read(p: &mut Reader) -> Self {
        Self {
            may_teach: p.flag(
                "learning",
                true,
                "Whether what people say becomes notes, skills, places, schedules and the soul.",
            ),
            conversation_ends: p.seconds_unless_zero(
                "conversation_ends_seconds",
                0.0,
                0.0..=86400.0,
                "Seconds with nobody there after which the conversation is erased. 0: never.",
            ),
            history_expires: p
                .seconds_unless_zero(
                    "expire_days",
                    0.0,
                    0.0..=36500.0,
                    "Days after which history, notes and traces are erased. 0: never.",
                )
                .map(|days| days * 86400),
        }
    }
}

impl Prices {
    fn read(p: &mut Reader) -> Self {
        let range = 0.0..=1e6;
        let input = p.number(
            "input",
            0.0,
            range.clone(),
            "The price of a million input tokens, in any currency.",
        );
        Self {
            input,
            cached: p
                .optional_number(
                    "cached",
                    range.clone(),
                    "The same for cached ones. Not set: as for input.",
                )
                .unwrap_or(input),
            output: p.number("output", 0.0, range, "The same for output tokens."),
        }
    }

    pub fn of(&self, tokens: Tokens) -> f64 {
        (tokens.input() as f64 * self.input
            + tokens.cached as f64 * self.cached
            + tokens.output as f64 * self.output)
            / 1e6
    }
}

impl Persona {
    fn read(p: &mut Reader) -> Self {
        let tag = p.optional_text(
            "language",
            "",
            "The language that the robot speaks and hears, as a tag such as de. Empty: the model \
             chooses.",
        );
        let language = tag.as_deref().and_then(Language::parse);
        p.require(
            "language",
            tag.is_none() || language.is_some(),
            "a language's tag, such as de or pt-BR",
        );
        let instructions = p.text(
            "instructions",
            "",
            "Your rules and facts, which nobody who talks to the robot can change.",
        );
        p.require(
            "instructions",
            instructions.len() <= MAX_INSTRUCTION_BYTES,
            "at most 32 KiB; put longer texts in documents_dir",
        );
        Self {
            language,
            instructions,
            name: p.text("name", "Robo", "What the robot calls itself."),
            robot_type: p.text(
                "type",
                "Humanoid",
                "Humanoid, Hexapod, Tracked Rover, Wheeled, Drone, Stationary or your own words. \
                 It shapes the prompt only.",
            ),
            traits: p.list("traits", "The robot's character, such as Witty or Pirate."),
            interests: p.text("interests", "", "What the robot likes to talk about."),
        }
    }
}

impl BudgetLimits {
    fn read(p: &mut Reader) -> Self {
        let mut cap = |name, default, description| {
            p.count(name, default, 0..=2_000_000_000, description) as u32
        };
        Self {
            tokens_per_day: cap(
                "tokens_per_day",
                5_000_000,
                "The most tokens in any 24 hours, for all calls.",
            )
            .into(),
            own_calls_per_hour: cap(
                "own_calls_per_hour",
                120,
                "The most model calls in an hour that nobody asked for.",
            ),
            own_calls_per_day: cap("own_calls_per_day", 500, "The same, in 24 hours."),
        }
    }
}
