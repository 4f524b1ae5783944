use std::{collections::BTreeMap, time::Duration};

use params::{Reader, Settings};

/// Angles are in radians.
pub struct SwaySettings {
    pub joints: BTreeMap<String, JointSway>,
    pub tick: Duration,
    pub max_step: f64,
    pub tolerance: f64,
    pub yield_time: Duration,
    pub follows_faces: bool,
    pub deadband: f64,
    pub recenter_after: Option<Duration>,
}

pub struct JointSway {
    pub enabled: bool,
    pub width: f64,
    /// From 0 to 1.
    pub chance: f64,
}

impl SwaySettings {
    pub fn swaying(&self) -> impl Iterator<Item = &String> {
        self.joints.iter().filter(|(_, sway)| sway.enabled).map(|(name, _)| name)
    }
}

impl Settings for SwaySettings {
    fn read(p: &mut Reader) -> Self {
        Self {
            joints: p.named_groups("joints", |p| JointSway {
                enabled: p.flag("enabled", true, "Whether this joint sways."),
                width: p
                    .number(
                        "width_deg",
                        5.0,
                        0.5..=45.0,
                        "How far it sways to each side. For a joint that slides, this and the \
                         other degrees are centimetres.",
                    )
                    .to_radians(),
                chance: p.number(
                    "chance_percent",
                    40.0,
                    10.0..=100.0,
                    "The chance that it moves on a tick.",
                ) / 100.0,
            }),
            tick: p.seconds("tick_seconds", 0.25, 0.2..=5.0, "The time between steps."),
            max_step: p.number("max_step_deg", 1.0, 0.05..=5.0, "The largest step.").to_radians(),
            tolerance: p
                .number(
                    "tolerance_deg",
                    2.5,
                    0.5..=45.0,
                    "A joint this far from where it was sent has been moved by something else. \
                     Raise it for servos that sag.",
                )
                .to_radians(),
            yield_time: p.seconds(
                "yield_seconds",
                2.0,
                0.5..=600.0,
                "How long such a joint must rest before it is moved again.",
            ),
            follows_faces: p.flag(
                "gaze.enabled",
                true,
                "Whether the gimbal follows the nearest face.",
            ),
            deadband: p
                .number(
                    "gaze.deadband_deg",
                    3.0,
                    1.0..=30.0,
                    "A face this near the middle is left there.",
                )
                .to_radians(),
            recenter_after: p.seconds_unless_zero(
                "gaze.recenter_seconds",
                10.0,
                0.0..=3600.0,
                "How long the camera may look aside with nobody there. 0: for ever.",
            ),
        }
    }
}
