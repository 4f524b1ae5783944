//! What `perception` says to the other nodes, and `navigator` to it.
//!
//! Positions are in the odometry's frame, and times on the ROS clock.

use std::time::Duration;

use base64::prelude::*;
use glam::{DAffine3, DVec2, DVec3, UVec2};
use serde::{Deserialize, Serialize};
use space::{DepthImage, Lens, OPTICAL, Observation, Pose, Turns, transforms::Frames};

use crate::Refusal;

pub const COMPOSITE_TOPIC: &str = "perception/composite/compressed";

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Picture {
    /// The view, or the survey or zoom that a script has asked for; and a grid of earlier views.
    Model(Option<Ruler>),
    /// The same with no grid, since a guest keeps its own earlier pictures.
    Guest(Ruler),
    /// For a captioner, which would describe the grid and not the room.
    Single,
    /// For a person. The model's own picture stays as it is.
    Preview,
}

/// Each has a last picture of its own to point into.
#[derive(Clone, Copy, Default, PartialEq, Serialize, Deserialize)]
pub enum Viewer {
    #[default]
    Model,
    Guest,
}

/// The scale of a point, and on the edges of a picture for a model that points.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Ruler {
    #[default]
    Thousandths,
    Pixels,
}

impl Ruler {
    /// How a model or its client is best at pointing, by its maker's documentation.
    pub fn for_name(name: &str) -> Self {
        if name.to_lowercase().contains("claude") { Self::Pixels } else { Self::Thousandths }
    }

    /// What it reads at the far corner of a picture of `size`.
    pub fn ends(self, size: UVec2) -> UVec2 {
        if self == Self::Pixels { size } else { UVec2::splat(1000) }
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct PictureId(pub u32);

/// Of a thing that `perception` has measured, and could know again.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct ThingId(pub u32);

#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Snapshot {
    pub id: PictureId,
    pub jpeg: Jpeg,
    pub size: UVec2,
    pub layout: Layout,
    pub tiles: Vec<TileFacts>,
    /// Of the whole camera, across and from top to bottom.
    pub field_of_view: Option<DVec2>,
    /// This view and up to three earlier ones that differ, if there are any.
    pub grid: Option<Box<Snapshot>>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub enum Layout {
    #[default]
    View,
    Survey,
    Zoom,
    /// What was to be zoomed in on has left the view, so the picture is as for [`Self::View`].
    MissedZoom,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
pub struct TileFacts {
    pub age: Duration,
    /// The robot's, in the fixed frame.
    pub pose: Option<Pose>,
    /// Where the camera pointed: to the left of the robot's heading, and up.
    pub gaze: Option<DVec2>,
}

/// A place in a picture, from its top left, or a box about that place.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Point {
    /// `None`: the last that whoever points was shown.
    pub picture: Option<PictureId>,
    pub ruler: Ruler,
    pub at: DVec2,
    /// Zero unless it is a box.
    pub size: DVec2,
}

impl Point {
    pub fn of_box(ruler: Ruler, one: DVec2, other: DVec2) -> Self {
        Self { picture: None, ruler, at: one.midpoint(other), size: (other - one).abs() }
    }
}

/// What is meant by a [`Point`].
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub enum Meant {
    Thing,
    /// Whether or not something hides it.
    Floor,
}

/// Which frame of which camera.
#[derive(Clone, Serialize, Deserialize)]
pub struct Exposure {
    pub at: Duration,
    pub frame: String,
    /// How the frame has been turned since the camera took it.
    pub turns: Turns,
    /// From the optical frame to the floor under the base, for when TF does not say.
    pub mount: DAffine3,
    /// The radians across of a picture that the model will be shown.
    pub shown: Option<f64>,
}

impl Exposure {
    /// From an optical frame that is the right way up to the floor under `base`, and whether its height is known.
    pub fn camera_mount(&self, frames: &Frames, base: &str) -> (DAffine3, bool) {
        let Self { at, frame, turns, mount, .. } = self;
        let on_tf = frames.to_floor(frame, base, *at);
        let Some(mut on_tf) = on_tf.filter(|mount| mount.translation.z > 0.0) else {
            return (*mount, mount.translation.z > 0.0);
        };
        // Some drivers name the camera's own link, which has x ahead.
        let is_a_link = match turns {
            Turns::None => on_tf.z_axis.z > 0.5,
            Turns::Two => on_tf.z_axis.z > 0.5 || on_tf.z_axis.z < -0.9,
            Turns::One | Turns::Three => on_tf.y_axis.z.abs() > on_tf.x_axis.z.abs(),
        };
        if is_a_link && !frame.contains("optical") {
            on_tf.matrix3 *= OPTICAL;
        }
        // The picture is upright, whether it was we who turned it or the driver.
        on_tf.matrix3 = Turns::of(on_tf.matrix3).unwrap_or(*turns).frame(on_tf.matrix3);
        (on_tf, true)
    }
}

/// Where the robot and its camera were at an [`Exposure`], and what the lidar saw from there.
#[derive(Clone, Serialize, Deserialize)]
pub struct Viewpoint {
    pub epoch: Epoch,
    /// In the fixed frame.
    pub pose: Pose,
    /// The robot's yaw in the odometry's frame.
    pub heading: f64,
    pub camera: DAffine3,
    /// If not, only the camera's direction is known.
    pub has_height: bool,
    pub lidar: Option<Sweep>,
}

/// Another with each jump of the odometry. Positions from one mean nothing in the next.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Epoch(pub u32);

impl Epoch {
    /// The name of the frame that the odometry has in it.
    pub fn frame(self) -> String {
        format!("odom-{:08x}", self.0)
    }

    pub fn of_frame(frame: &str) -> Option<Self> {
        u32::from_str_radix(frame.strip_prefix("odom-")?, 16).ok().map(Self)
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Sweep {
    pub origin: DVec3,
    pub hits: Vec<DVec2>,
}

/// A thing in a picture.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Sighted {
    pub epoch: Epoch,
    pub at: Duration,
    pub from: DVec3,
    /// A unit vector.
    pub direction: DVec3,
    /// Or why its distance cannot be told.
    pub found: Result<(DVec3, Ranger), Refusal>,
    /// It is at least this many metres off, as far as anything shows.
    pub nearest: f64,
    /// Round the floor that it, or what it stands on, covers unseen by the lidar.
    pub outline: Vec<DVec2>,
    pub thing: Option<ThingId>,
}

impl Sighted {
    /// The metres over the ground by which its line of sight misses `point`.
    pub fn passes_by(&self, point: DVec3) -> f64 {
        let way = self.direction.truncate().normalize_or_zero();
        way.perp_dot((point - self.from).truncate()).abs()
    }

    /// Where it is, or else the nearest that it may be.
    pub fn point(&self) -> DVec3 {
        let step = self.direction / self.direction.truncate().length().max(0.1);
        self.found.as_ref().map_or(self.from + step * self.nearest, |(point, _)| *point)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Ranger {
    Depth,
    Lidar,
    Floor,
    /// A person, by how large they look.
    Size,
    /// By its bearings from two places.
    Parallax,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct FinderState {
    pub is_there: bool,
    /// There are views in which it has yet to notice things.
    pub has_new_views: bool,
}

/// What the finder makes of a thing or of words. It means nothing to another `model`.
#[derive(Clone, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Embedding {
    pub model: String,
    pub bytes: Base64,
}

/// A thing that a detector has picked out.
#[derive(Clone, Serialize, Deserialize)]
pub struct Detected {
    pub sighted: Sighted,
    pub crop: Jpeg,
    /// These two are only from the finder. The score is for the words that were sought.
    pub look: Option<Embedding>,
    pub score: Option<f32>,
}

/// What a frame holds of a thing that is searched for.
#[derive(Serialize, Deserialize)]
pub enum Finds {
    /// The likeliest first.
    Detected(Vec<Detected>),
    /// Nothing was found, which says nothing.
    TooDark,
    /// There is no finder, so here is the frame for a model to point into.
    Unaided {
        snapshot: Snapshot,
        /// Another node's, which may find the thing in another view.
        has_detector: bool,
        /// Why there is none, with the cure.
        why: String,
    },
}

/// What a thing can be known again by.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub struct Clue {
    pub words: Option<String>,
    pub thing: Option<ThingId>,
    /// It may have been taken for that wrongly, so a faint likeness will not do.
    pub is_doubted: bool,
}

#[derive(Serialize, Deserialize)]
pub enum SecondLook {
    Seen(Sighted),
    /// The camera shows where it should be, and the finder does not see it there.
    Missing,
    CannotTell,
}

#[derive(Serialize, Deserialize)]
pub struct Person {
    pub sighted: Sighted,
    pub chest: Option<Chest>,
}

/// What `motion` has made of a 3D sensor's reading, in the base frame as it was then.
#[derive(Serialize, Deserialize)]
pub struct Observed {
    pub seen: Observation,
    pub by: Observer,
    /// As in `BaseFacts`. It becomes true with the reading that first shows the floor ahead.
    pub senses_drops: bool,
}

#[derive(Serialize, Deserialize)]
pub enum Observer {
    DepthCamera,
    Lidar,
}

/// A coarse picture from the depth camera, in which `motion` finds obstacles and drops.
#[derive(Serialize, Deserialize)]
pub struct DepthView {
    pub exposure: Exposure,
    pub lens: Lens,
    pub image: DepthImage,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub struct Jpeg(pub Vec<u8>);

impl From<Jpeg> for String {
    fn from(Jpeg(bytes): Jpeg) -> Self {
        BASE64_STANDARD.encode(bytes)
    }
}

impl TryFrom<String> for Jpeg {
    type Error = base64::DecodeError;

    fn try_from(text: String) -> Result<Self, Self::Error> {
        BASE64_STANDARD.decode(text).map(Self)
    }
}

/// Any other file travels in the same way.
pub type Base64 = Jpeg;

/// Where drivers publish the `camera_info` of an image topic.
pub fn info_topic(camera_topic: &str) -> String {
    let folder = camera_topic.trim_end_matches("/compressed").rsplit_once('/');
    folder.map_or("camera_info".into(), |(folder, _)| format!("{folder}/camera_info"))
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Presence {
    pub present: bool,
}

/// Why no picture can be had, with the cure; empty while one can.
#[derive(Clone, Debug, PartialEq)]
pub struct CameraProblem(pub String);

/// What a frame shows where a person's chest should be.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Chest {
    pub colour: Colour,
    /// From what is to either side of it. If not, it may be the wall behind.
    pub stands_out: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
pub struct Colour(pub [u8; 3]);

impl Colour {
    /// Whether they could be one cloth, in two lights.
    pub fn is_like(self, other: Self) -> bool {
        const HUE: f64 = 0.07;
        const BRIGHTNESS: f64 = 3.0;
        // Black has no hue to speak of.
        const GLOOM: f64 = 16.0;
        let [one, other] = [self, other].map(|colour| DVec3::from(colour.0.map(f64::from)) + GLOOM);
        let ratio = one.element_sum() / other.element_sum();
        (one / one.element_sum()).distance(other / other.element_sum()) < HUE
            && ratio.max(1.0 / ratio) < BRIGHTNESS
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn camera_info_is_beside_the_image() {
        let infos = ["image_raw", "/oak/rgb/image_raw/compressed"].map(super::info_topic);
        assert_eq!(infos, ["camera_info", "/oak/rgb/camera_info"]);
    }
}
