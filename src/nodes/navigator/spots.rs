//! Poses and spots as scripts get them: in the fixed frame, in centimetres and degrees.

use glam::{DVec2, DVec3};
use protocol::{
    Refusal,
    movement::Radians,
    navigation::{Anchor, Situation, Spot, Target, Whereabouts},
    sight::{Epoch, Sighted},
};
use serde_json::{Value, json};
use space::{Pose, angles, transforms::ADRIFT, wrapped};

use crate::{
    journey::gaze,
    world::{JUMPED, World},
};

/// Most things are about this many metres off, which matters once the robot has moved.
const GUESS: f64 = 3.0;
const LOST: &str = "That place is lost: the odometry has started again since it was stored, and there is no map. \
    It must be found or shown again.";

fn centimetres(metres: f64) -> i64 {
    (metres * 100.0).round() as i64
}

fn degrees(radians: f64) -> f64 {
    // Adding zero leaves no minus sign on it.
    (wrapped(radians).to_degrees() * 10.0).round() / 10.0 + 0.0
}

impl World {
    pub fn describe_pose(&self) -> Result<Value, Refusal> {
        let pose = self.to_fixed().then(self.pose()?);
        Ok(
            json!({"x": centimetres(pose.position.x), "y": centimetres(pose.position.y), "heading": degrees(pose.yaw), "frame": self.fixed_frame()}),
        )
    }

    pub fn describe_clearance(&self, Radians(bearing): Radians) -> Result<Value, Refusal> {
        let scan = self
            .recent_scan()
            .ok_or("This robot has no lidar, or it is silent, so it cannot tell.")?;
        let clearance = self
            .clearance(&scan, bearing)
            .ok_or("The lidar has no readings that way. Turn to it, and ask again.")?;
        Ok(centimetres(clearance).into())
    }

    pub fn situation(&self) -> Result<Situation, Refusal> {
        let scan = self.recent_scan();
        let clearances = [0.0, 90.0, 180.0, -90.0]
            .map(|degrees: f64| self.clearance(scan.as_ref()?, degrees.to_radians()));
        Ok(Situation { here: self.anchor(self.pose()?), clearances })
    }

    /// Of a pose in the odometry's frame.
    fn anchor(&self, pose: Pose) -> Anchor {
        Anchor::new(self.fixed_frame(), self.to_fixed().then(pose))
    }

    /// In the fixed frame as it is now.
    pub fn find(&self, anchor: &Anchor) -> Result<Spot, Refusal> {
        let Anchor { frame, .. } = anchor;
        self.pose()?;
        let in_odometry = match Epoch::of_frame(frame) {
            Some(epoch) if epoch == self.epoch => anchor.pose(),
            Some(_) => return Err(LOST.into()),
            None => (self.to_frame(frame).map(|odometry| odometry.inverse().then(anchor.pose())))
                .ok_or_else(|| match self.frames.is_adrift() {
                    true => format!("The robot does not know where it is: {ADRIFT}."),
                    false => format!("That place is in the frame {frame:?}, which TF does not have. Start the localisation."),
                })?,
        };
        let Pose { position, yaw } = self.to_fixed().then(in_odometry);
        Ok(Spot { position, heading: Some(yaw), ..Spot::default() })
    }

    /// The same, for a spot that a script has held on to.
    pub fn refresh(&self, spot: &Spot) -> Result<Spot, Refusal> {
        let Some(frame) = &spot.frame else { return Ok(spot.clone()) };
        let found = self.find(&Anchor::new(
            frame.clone(),
            Pose { position: spot.position, yaw: spot.heading.unwrap_or(0.0) },
        ))?;
        Ok(Spot { height: spot.height, heading: spot.heading.and(found.heading), ..found })
    }

    /// With the point in the odometry's frame, or a guess at it.
    pub fn pin(&self, target: Target) -> Result<(Whereabouts, DVec3), Refusal> {
        let (robot, gaze) = (self.pose()?, self.gaze_at(&target)?);
        let facing = robot.then(Pose::new(0.0, 0.0, gaze.x));
        let Target::Spot(spot) = target else {
            let guess =
                facing.places(DVec2::X * GUESS).extend(self.eye_height + GUESS * gaze.y.tan());
            return Ok((Whereabouts { anchor: self.anchor(facing), height: None }, guess));
        };
        let (Spot { position, height, heading, .. }, fixed) =
            (self.refresh(&spot)?, self.to_fixed());
        let anchor = Anchor::new(
            self.fixed_frame(),
            Pose { position, yaw: heading.unwrap_or(fixed.yaw + facing.yaw) },
        );
        let height = height.unwrap_or(0.0);
        Ok((Whereabouts { anchor, height: Some(height) }, fixed.sees(position).extend(height)))
    }

    pub fn describe_stored(&self, Whereabouts { anchor, height }: &Whereabouts) -> Value {
        let described = self.find(anchor).and_then(|Spot { position, heading, .. }| {
            let mut spot =
                self.describe_point(self.to_fixed().sees(position).extend(height.unwrap_or(0.0)))?;
            if height.is_none() {
                (spot["seenFrom"], spot["heading"]) = (true.into(), heading.map(degrees).into());
            }
            Ok(spot)
        });
        described.unwrap_or_else(|why| json!({"x": null, "y": null, "distance": null, "why": why}))
    }

    pub fn describe_sighted(
        &self,
        Sighted { epoch, from, direction, found }: Sighted,
    ) -> Result<Value, Refusal> {
        if epoch != self.epoch {
            return Err(JUMPED.into());
        }
        match found {
            Ok((point, by)) => {
                let mut spot = self.describe_point(point)?;
                spot["by"] = json!(by);
                Ok(spot)
            }
            Err(why) => {
                let robot = self.pose()?;
                let guess = from + direction * GUESS;
                let [bearing, elevation] =
                    angles(robot.sees(guess.truncate()).extend(guess.z - from.z)).to_array();
                Ok(json!({
                    "x": null, "y": null, "distance": null, "by": null, "why": why,
                    "bearing": degrees(bearing),
                    "heading": degrees(self.to_fixed().yaw + robot.yaw + bearing),
                    "elevation": degrees(elevation),
                }))
            }
        }
    }

    /// Of a point in the odometry's frame.
    pub fn describe_point(&self, point: DVec3) -> Result<Value, Refusal> {
        let (fixed, seen) =
            (self.to_fixed().places(point.truncate()), self.pose()?.sees(point.truncate()));
        Ok(json!({
            "x": centimetres(fixed.x),
            "y": centimetres(fixed.y),
            "z": centimetres(point.z.max(0.0)),
            "distance": centimetres(self.base.footprint.distance_to(seen)),
            "bearing": degrees(seen.to_angle()),
            "frame": self.fixed_frame(),
        }))
    }

    /// Radians to the left of straight ahead, and above it.
    pub fn gaze_at(&self, target: &Target) -> Result<DVec2, Refusal> {
        let (robot, fixed) = (self.pose()?, self.to_fixed());
        Ok(match target {
            Target::Spot(spot) => {
                let Spot { position, height, .. } = self.refresh(spot)?;
                gaze(self, robot, fixed.sees(position), height.unwrap_or(self.eye_height))
            }
            Target::Direction { heading, elevation } => {
                DVec2::new(wrapped(heading.0 - fixed.yaw - robot.yaw), elevation.0)
            }
            Target::Bearing(Radians(bearing)) => DVec2::X * wrapped(*bearing),
        })
    }
}
