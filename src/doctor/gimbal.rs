//! Which joints turn the camera, and which way, going by the URDF.

use glam::{DQuat, DVec3, EulerRot};
use roxmltree::{Document, Node};

const MAX_CHAIN: usize = 100;

/// Each with 1 if its position grows towards the left, or upwards, and else -1.
#[derive(Debug, Default, PartialEq)]
pub struct Gimbal {
    pub pan: Option<(String, f64)>,
    pub tilt: Option<(String, f64)>,
}

/// The upright and the sideways joint that are nearest to the link `camera`.
pub fn find(urdf: &str, camera: &str) -> Gimbal {
    let Ok(document) = Document::parse(urdf.trim_start()) else { return Gimbal::default() };
    let joint_above = |link: &str| {
        let mut joints =
            document.root_element().children().filter(|node| node.has_tag_name("joint"));
        joints.find(|joint| attribute(*joint, "child", "link") == Some(link))
    };
    let chain = std::iter::successors(joint_above(camera), |joint| {
        joint_above(attribute(*joint, "parent", "link")?)
    });
    let chain: Vec<_> = chain.take(MAX_CHAIN).collect();

    let (mut gimbal, mut rotation) = (Gimbal::default(), DQuat::IDENTITY);
    for joint in chain.into_iter().rev() {
        let angles = vector(joint, "origin", "rpy").unwrap_or_default();
        rotation *= DQuat::from_euler(EulerRot::ZYX, angles.z, angles.y, angles.x);
        let axis = rotation * vector(joint, "axis", "xyz").unwrap_or(DVec3::X).normalize_or_zero();
        match joint.attribute("name").filter(|_| joint.attribute("type") == Some("revolute")) {
            Some(name) if axis.z.abs() > 0.9 => gimbal.pan = Some((name.into(), axis.z.signum())),
            Some(name) if axis.y.abs() > 0.9 => gimbal.tilt = Some((name.into(), -axis.y.signum())),
            _ => {}
        }
    }
    gimbal
}

fn attribute<'a>(joint: Node<'a, '_>, child: &str, name: &str) -> Option<&'a str> {
    joint.children().find(|node| node.has_tag_name(child))?.attribute(name)
}

fn vector(joint: Node, child: &str, name: &str) -> Option<DVec3> {
    let numbers: Result<Vec<f64>, _> =
        attribute(joint, child, name)?.split_whitespace().map(str::parse).collect();
    <[f64; 3]>::try_from(numbers.ok()?).ok().map(DVec3::from)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_servo_that_is_mounted_upside_down_turns_the_other_way() {
        let urdf = r#"<robot>
            <joint name="a" type="revolute"><parent link="base"/><child link="neck"/><origin rpy="3.14159 0 0"/><axis xyz="0 0 1"/></joint>
            <joint name="b" type="revolute"><parent link="neck"/><child link="head"/><axis xyz="0 1 0"/></joint>
            <joint name="c" type="fixed"><parent link="head"/><child link="eye"/></joint>
            <joint name="d" type="revolute"><parent link="base"/><child link="arm"/><axis xyz="0 0 1"/></joint>
        </robot>"#;
        assert_eq!(
            find(urdf, "eye"),
            Gimbal { pan: Some(("a".into(), -1.0)), tilt: Some(("b".into(), 1.0)) }
        );
        assert_eq!(find(urdf, "nowhere"), Gimbal::default());
    }
}
