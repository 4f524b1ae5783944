//! The camera's lens and mounting, from its driver or else from the parameters.

use glam::{DAffine3, DMat3, DVec3, UVec2};
use protocol::{Refusal, movement::Posture};
use space::{CameraInfo, Lens, Turns};

use crate::settings::PerceptionSettings;

const CURE: &str =
    "Calibrate the camera, or set camera.field_of_view_deg and camera.trust_field_of_view.";

/// For a frame that `turns` have made upright, and of `size`.
pub fn lens(
    info: Option<&CameraInfo>,
    size: UVec2,
    turns: Turns,
    settings: &PerceptionSettings,
) -> Result<Lens, Refusal> {
    let topic = settings.camera_topic.as_deref().unwrap_or_default();
    match info.map(|info| info.lens(turns.size(size), topic)) {
        Some(Ok(lens)) => Ok(lens.turned(turns)),
        Some(Err(fault)) if !settings.trusts_field_of_view => Err(format!(
            "The robot cannot measure in its pictures: its camera_info {fault}. {CURE}"
        )
        .into()),
        _ => Ok(plain_lens(size, turns, settings)),
    }
}

/// The same, by the parameter alone.
pub fn plain_lens(size: UVec2, turns: Turns, settings: &PerceptionSettings) -> Lens {
    Lens::with_field_of_view(settings.field_of_view, turns.size(size).as_dvec2()).turned(turns)
}

/// From the optical frame to the floor under the base. Its height is zero if nobody has said it.
pub fn mount(posture: &Posture, settings: &PerceptionSettings) -> DAffine3 {
    let [left, up] = [&posture.pan, &posture.tilt].map(|axis| {
        let joint = posture.joint(&axis.joint);
        joint.map_or(0.0, |joint| (joint.position - axis.center) * axis.direction())
    });
    let turn = DMat3::from_rotation_z(left) * DMat3::from_rotation_y(-up - settings.pitch);
    let height = settings.height.unwrap_or(0.0);
    DAffine3::from_mat3_translation(turn * space::OPTICAL, DVec3::Z * height)
}

#[cfg(test)]
mod tests {
    use serde_json::{Value, json};
    use testing::settings;

    use super::*;

    const SIZE: UVec2 = UVec2::new(640, 480);

    fn degrees(info: &CameraInfo, size: UVec2, given: Value) -> Result<f64, Refusal> {
        let lens = lens(Some(info), size, Turns::default(), &settings(given))?;
        Ok(lens.field_of_view().x.to_degrees().round())
    }

    #[test]
    fn a_wrong_camera_info_is_refused_unless_the_owner_has_given_the_field_of_view() {
        let k = vec![320.0, 0.0, 319.5, 0.0, 320.0, 239.5, 0.0, 0.0, 1.0];
        let good = CameraInfo { width: SIZE.x, height: SIZE.y, k, ..CameraInfo::default() };
        let zeros = CameraInfo { k: vec![0.0; 9], ..good.clone() };
        assert_eq!(degrees(&good, SIZE, json!({})), Ok(90.0));
        assert!(degrees(&good, SIZE * 2, json!({})).unwrap_err().contains("is for 640x480 pixels"));
        for wrong in [zeros, CameraInfo::default()] {
            assert!(degrees(&wrong, SIZE, json!({})).unwrap_err().ends_with(CURE));
            assert_eq!(degrees(&wrong, SIZE, json!({"camera.field_of_view_deg": 60})), Ok(60.0));
        }
    }
}
