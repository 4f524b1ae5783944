use std::time::Duration;

use super::{Reader, Settings};

pub struct PerceptionSettings {
    pub camera_topic: Option<String>,
    pub camera_timeout: Duration,
    pub picture_size: u32,
}

impl Settings for PerceptionSettings {
    fn read(p: &mut Reader) -> Self {
        Self {
            camera_topic: p.topic(
                "camera.topic",
                "image_raw",
                "The camera's Image or CompressedImage topic. Empty: no camera.",
            ),
            camera_timeout: p.seconds(
                "camera.timeout",
                3.0,
                0.2..=10.0,
                "Seconds without a frame after which the camera counts as stopped.",
            ),
            picture_size: p.count(
                "picture.max_pixels",
                640,
                64..=2048,
                "The longest side of the picture that the model gets.",
            ) as u32,
        }
    }
}
