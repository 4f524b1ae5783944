//! Poses and spots as scripts get them: in the fixed frame, in centimetres and degrees.

use glam::{DVec2, DVec3};
use protocol::{
    Refusal,
    movement::{BaseFacts, Radians},
    navigation::{Anchor, Situation, Spot, Target, Whereabouts},
    sight::Sighted,
};
use serde_json::{Value, json};
use space::{Pose, angles, wrapped};

use super::{Destination, JUMPED, World};

/// A thing that is these radians above the middle of the view is in any camera's picture.
const HEADROOM: f64 = 0.22;

/// Most things are about this many metres off, which matters once the robot has moved.
const GUESS: f64 = 3.0;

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
        let [x, y] = pose.position.to_array().map(centimetres);
        Ok(json!({"x": x, "y": y, "heading": degrees(pose.yaw), "frame": self.fixed_frame()}))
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
        let gaps = [0.0, 90.0, 180.0, -90.0]
            .map(|degrees: f64| self.gap(scan.as_ref()?, degrees.to_radians()));
        let here = self.anchor(self.pose()?);
        let BaseFacts { stop_distance, footprint, .. } = self.base;
        Ok(Situation { here, lasting: self.lasting_poses()?, gaps, stop_distance, footprint })
    }

    pub fn destination(&self, Spot { position, heading, frame, .. }: &Spot) -> Destination {
        let pose = Pose { position: *position, yaw: heading.unwrap_or(0.0) };
        Destination::Spot(Anchor::new(frame.clone().unwrap_or_else(|| self.fixed_frame()), pose))
    }

    /// With the point in our frame, or a guess at it.
    pub fn pin(&mut self, target: Target) -> Result<(Whereabouts, DVec3), Refusal> {
        let (robot, gaze) = (self.pose()?, self.gaze_at(&target)?);
        let facing = robot.then(Pose::new(0.0, 0.0, gaze.x));
        let Target::Spot(spot) = target else {
            let guess =
                facing.places(DVec2::X * GUESS).extend(self.eye_height + GUESS * gaze.y.tan());
            return Ok((Whereabouts { anchor: self.lasting_anchor(facing), height: None }, guess));
        };
        let Pose { position, yaw } = self.find(&self.destination(&spot))?;
        let anchor =
            self.lasting_anchor(Pose { position, yaw: spot.heading.map_or(facing.yaw, |_| yaw) });
        let height = spot.height.unwrap_or(0.0);
        Ok((Whereabouts { anchor, height: Some(height) }, position.extend(height)))
    }

    /// Its outline is kept clear of from now on.
    pub fn pin_sighted(&mut self, sighted: &Sighted) -> Option<Whereabouts> {
        if sighted.epoch != self.epoch() {
            return None;
        }
        self.note_noticed(sighted);
        let point = sighted.found.as_ref().ok().map(|(point, _)| *point);
        let position = point.unwrap_or(sighted.from).truncate();
        let anchor = self.lasting_anchor(Pose { position, yaw: angles(sighted.direction).x });
        Some(Whereabouts { anchor, height: point.map(|point| point.z.max(0.0)) })
    }

    pub fn describe_stored(&self, Whereabouts { anchor, height }: &Whereabouts) -> Value {
        let described = self.find(&Destination::Stored(anchor.clone())).and_then(|pose| {
            let mut spot = self.describe_point(pose.position.extend(height.unwrap_or(0.0)))?;
            if height.is_none() {
                let heading = degrees(self.to_fixed().yaw + pose.yaw);
                (spot["seenFrom"], spot["heading"]) = (true.into(), heading.into());
            }
            Ok(spot)
        });
        described.unwrap_or_else(|why| json!({"x": null, "y": null, "distance": null, "why": why}))
    }

    pub fn describe_sighted(
        &self,
        Sighted { epoch, from, direction, found, thing, .. }: Sighted,
    ) -> Result<Value, Refusal> {
        if epoch != self.epoch() {
            return Err(JUMPED.into());
        }
        let mut spot = match found {
            Ok((point, by)) => {
                let mut spot = self.describe_point(point)?;
                spot["by"] = json!(by);
                spot
            }
            Err(why) => {
                let robot = self.pose()?;
                let guess = from + direction * GUESS;
                let [bearing, elevation] =
                    angles(robot.sees(guess.truncate()).extend(guess.z - from.z)).to_array();
                json!({
                    "x": null, "y": null, "distance": null, "by": null, "why": why,
                    "bearing": degrees(bearing),
                    "heading": degrees(self.to_fixed().yaw + robot.yaw + bearing),
                    "elevation": degrees(elevation),
                })
            }
        };
        if let Some(thing) = thing {
            spot["thing"] = json!(thing);
        }
        Ok(spot)
    }

    /// Of a point in our frame.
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

    /// Of a point in our frame.
    pub fn spot_at(&self, point: DVec3) -> Spot {
        let frame = Some(self.epoch().frame());
        Spot { position: point.truncate(), height: Some(point.z.max(0.0)), heading: None, frame }
    }

    /// At a point `height` above the floor: radians to the left of straight ahead, and above it.
    pub fn gaze(&self, robot: Pose, point: DVec2, height: f64) -> DVec2 {
        angles(robot.sees(point).extend(height - self.eye_height))
    }

    /// At a thing, and low enough to show the feet of what it stands on, which tell where that begins.
    pub fn gaze_under(&self, robot: Pose, point: DVec2, height: f64) -> DVec2 {
        let at_it = self.gaze(robot, point, height);
        at_it.with_y(self.gaze(robot, point, height / 2.0).y.max(at_it.y - HEADROOM))
    }

    pub fn gaze_at(&self, target: &Target) -> Result<DVec2, Refusal> {
        let (robot, fixed) = (self.pose()?, self.to_fixed());
        Ok(match target {
            Target::Spot(spot) => {
                let position = self.find(&self.destination(spot))?.position;
                self.gaze(robot, position, spot.height.unwrap_or(self.eye_height))
            }
            Target::Direction { heading, elevation } => {
                DVec2::new(wrapped(heading.0 - fixed.yaw - robot.yaw), elevation.0)
            }
            Target::Bearing(Radians(bearing)) => DVec2::X * wrapped(*bearing),
        })
    }
}
