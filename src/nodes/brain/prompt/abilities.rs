//! What the robot can do right now. The model is told of nothing else.

use memory::{Recall, Skill};
use protocol::{commands::Entry, movement::Body, navigation::NavigatorState, sight::Ruler};
use script::{FUNCTIONS, Need};
use serde::Serialize;
use serde_json::{Value, json};
use strum::IntoEnumIterator;

use crate::{
    brain::Brain,
    robot::{Bridge, Robot},
};

#[derive(Default)]
pub struct Abilities {
    pub body: Option<Body>,
    pub navigator: NavigatorState,
    pub has_camera: bool,
    pub has_finder: bool,
    /// `None` for a model that is not shown pictures, or is too small to point into them.
    pub pointing: Option<Pointing>,
    pub bridge: Bridge,
    pub skills: Vec<Skill>,
    pub places: Vec<String>,
    pub may_learn: bool,
    pub can_notify: bool,
    pub documents: Vec<String>,
    pub sounds: Vec<String>,
    /// From the owner's file.
    pub instructions: String,
}

/// How a model is best at naming a point in a picture, by its maker's documentation.
#[derive(Clone, Copy, PartialEq, Serialize)]
pub enum Pointing {
    Thousandths,
    /// The same, with y first.
    RowFirst,
    Pixels,
}

impl Pointing {
    /// By the model's name, since gateways serve them all. `None` if it cannot point.
    pub fn of(brain: &Brain<impl Robot>) -> Option<Self> {
        let settings = brain.settings();
        let name = brain.models.endpoint(&settings.model.endpoint).model.to_lowercase();
        let has_rows_first = name.contains("gemini") || name.contains("gemma");
        (settings.model.vision && settings.captioner.is_none() && !settings.model.small)
            .then(|| if has_rows_first { Self::RowFirst } else { Self::by(Ruler::for_name(&name)) })
    }

    pub fn by(ruler: Ruler) -> Self {
        if ruler == Ruler::Pixels { Self::Pixels } else { Self::Thousandths }
    }

    pub fn ruler(self) -> Ruler {
        if self == Self::Pixels { Ruler::Pixels } else { Ruler::Thousandths }
    }
}

impl Abilities {
    pub fn of(brain: &Brain<impl Robot>, recall: &Recall, pointing: Option<Pointing>) -> Self {
        let Brain { robot, library, .. } = brain;
        Self {
            may_learn: brain.settings().visitors.may_teach,
            can_notify: brain.settings().notify_url.is_some(),
            documents: library.titles(),
            sounds: library.sound_names(),
            instructions: library.instructions.clone(),
            navigator: robot.navigator().unwrap_or_default(),
            has_camera: robot.has_camera(),
            has_finder: robot.finder().is_there,
            pointing,
            body: robot.body(),
            bridge: robot.bridge(),
            skills: [&library.skills[..], &recall.skills].concat(),
            places: recall.places.clone(),
        }
    }

    /// For the edges of the picture, if the model can point.
    pub fn ruler(&self) -> Option<Ruler> {
        self.pointing.filter(|_| self.has(Need::Pose)).map(Pointing::ruler)
    }

    /// Adds these to a template's `context`.
    pub fn with(&self, mut context: Value) -> Value {
        let functions: Vec<_> = FUNCTIONS
            .iter()
            .filter(|function| function.needs.iter().all(|need| self.has(*need)))
            .collect();
        context["sections"] = json!(
            functions.chunk_by(|a, b| a.needs.first() == b.needs.first()).collect::<Vec<_>>()
        );
        context["has"] = Need::iter().map(|need| (format!("{need:?}"), self.has(need))).collect();
        context["pointing"] =
            json!(self.pointing.filter(|_| self.has(Need::Pose) && self.has_camera));
        context["commands"] = json!(self.commands().collect::<Vec<_>>());
        context["bridge"] = json!(self.bridge.state);
        context["places"] = json!(self.places);
        context["documents"] = json!(self.documents);
        context["sounds"] = json!(self.sounds);
        context["more_instructions"] = json!(self.instructions);
        context["body"] = json!(self.body);
        context["skills"] =
            self.skills.iter().map(|skill| json!([skill.name, skill.description])).collect();
        context
    }

    fn has(&self, need: Need) -> bool {
        let body = |has: fn(&Body) -> bool| self.body.as_ref().is_some_and(has);
        match need {
            Need::Base => body(|body| body.has_base),
            Need::Turning => body(|body| body.min_turn_radius == 0.0),
            Need::Arcs => body(|body| body.can_arc),
            Need::Strafing => body(|body| body.can_strafe),
            Need::Gimbal => body(|body| body.has_gimbal),
            Need::Joints => body(|body| !body.joints.is_empty()),
            Need::Animations => body(|body| !body.animations.is_empty()),
            Need::Lights => body(|body| body.has_lights),
            Need::Pose => {
                self.navigator.knows_pose && (self.has(Need::Base) || self.has(Need::Gimbal))
            }
            Need::Lidar => self.navigator.has_lidar,
            Need::Learning => self.may_learn,
            Need::Owner => self.can_notify,
            Need::Documents => !self.documents.is_empty(),
            Need::Sounds => !self.sounds.is_empty(),
            Need::Finder => self.has_finder && self.has_camera,
            Need::Camera => self.has_camera,
            Need::Vision => self.has_camera && self.pointing.is_some(),
            Need::Commands => self.commands().next().is_some(),
            Need::Navigation => {
                self.bridge.state.can_navigate || (self.has(Need::Pose) && self.has(Need::Base))
            }
        }
    }

    fn commands(&self) -> impl Iterator<Item = &Entry> {
        self.bridge.commands.iter().filter(|entry| entry.is_callable())
    }
}
