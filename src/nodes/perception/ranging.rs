//! How far away the thing at a place or in a box of a picture is, or why that cannot be told.

mod ground;

use glam::{DVec2, DVec3, Vec3Swizzles};
use ground::{BySize, Hints, Sight, Verdict};
use protocol::{
    Refusal,
    sight::{Ranger, Sighted, Viewpoint},
};
use space::{Eye, blobs, hull};

use crate::{picture::Area, presence::Figure, recognition, shot::Shot};

/// A box that ends this near the picture's edge may have been cut off by it.
const EDGE: f64 = 0.015;
/// The finder's box is round all of what is meant, and no more, if the two agree this much.
const SAME_THING: f64 = 0.5;
/// The share of a box, each way, in which depth is read. The rest is mostly background.
const CORE: f64 = 0.7;
/// Depth that is lower than this many metres is of the floor.
const FLOOR_HEIGHT: f64 = 0.04;
/// What a thing stands on is taken to reach at least this many metres round it.
const TOP: f64 = 0.3;
/// Two lines of sight must part by these radians for their crossing to be known.
const LEAST_PARALLAX: f64 = 0.17;
/// And pass within these metres of each other, and a share of the thing's size.
const CROSSING: (f64, f64) = (0.08, 0.25);
/// In metres: a face as detectors frame it, and a body, between its front and its side.
const FACE_WIDTH: f64 = 0.17;
const BODY_WIDTH: f64 = 0.5;

const UNSURE: &str = "The robot cannot tell how far that is: it is off the floor or behind \
                      something, and the lidar does not agree. Give a box round all of it or of \
                      what it stands on; or drive nearer or to one side, and look again.";
const NO_FLOOR: &str = "There is no floor there that the robot can measure: it would be too far \
                        off, or behind a wall or something large. Point at nearer floor; or drive \
                        nearer or to one side, and look again.";
const NO_HEIGHT: &str = "The robot cannot tell how far that is, because it does not know where \
                         its camera is. Publish the camera's frame on TF, or set camera.height.";

/// An area of a shot's whole frame.
struct Line<'a> {
    shot: &'a Shot,
    eye: Eye,
    viewpoint: &'a Viewpoint,
    area: Area,
    /// To its middle, for each metre over the ground.
    step: DVec3,
}

/// `area` has no size if it is a point. `earlier` is the same thing in another shot.
pub fn range(shot: &Shot, area: Area, earlier: Option<(&Shot, Area)>) -> Result<Sighted, Refusal> {
    let line = Line::new(shot, area)?;
    if let Some(distance) = line.by_depth() {
        return Ok(line.report(line.at(distance), Ranger::Depth));
    }
    if !line.viewpoint.has_height {
        return Ok(line.refuse(NO_HEIGHT));
    }
    let crossing = earlier.and_then(|(shot, area)| line.crossing(&Line::new(shot, area).ok()?));
    let sight = line.sight();
    let lidar = line.viewpoint.lidar.as_ref();
    let regions = shot.regions.get();
    let holders = regions.into_iter().flat_map(|regions| recognition::holders(regions, area));
    let mut tables: Vec<_> = holders.map(|table| under_table(shot, table)).collect();
    tables.retain(|outline| sight.could_stand_on(outline));
    let stands_free = regions.is_some_and(|regions| recognition::stands_free(regions, area));
    let hints = Hints { crossing, by_size: line.by_size(), holders: &tables, stands_free };
    let mut sighted = match sight.judge(lidar, hints) {
        Verdict::At { position, by, outline } => {
            let height = line.at(position.distance(sight.from.xy())).z;
            Sighted { outline, ..line.report(position.extend(height), by) }
        }
        Verdict::Unsure { nearest, outline } => Sighted { nearest, outline, ..line.refuse(UNSURE) },
    };
    let position = sighted.point().xy();
    if sight.is_raised(position) {
        // The lidar alone takes a neighbour's legs for a table's, and would close the way there.
        let table = tables.into_iter().find(|outline| hull::contains(outline, position));
        let under = if regions.is_some() { table.unwrap_or_default() } else { sighted.outline };
        let round = hull::around(sighted.found.iter().map(|_| position), TOP);
        sighted.outline = hull::around([under, round].concat(), 0.0);
    }
    Ok(sighted)
}

/// The outline of the floor under the table in `area`. It is empty if the lidar hits nothing there.
pub fn under_table(shot: &Shot, area: Area) -> Vec<DVec2> {
    let cover = |line: Line| line.sight().cover(line.viewpoint.lidar.as_ref());
    Line::new(shot, area).map(cover).unwrap_or_default()
}

pub fn range_floor(shot: &Shot, place: DVec2) -> Result<Sighted, Refusal> {
    let line = Line::new(shot, Area::point(place))?;
    Ok(match line.sight().open_floor(line.viewpoint.lidar.as_ref()) {
        _ if !line.viewpoint.has_height => line.refuse(NO_HEIGHT),
        None => line.refuse(NO_FLOOR),
        Some(distance) => line.report(line.at(distance), Ranger::Floor),
    })
}

pub fn range_person(shot: &Shot, Figure { area, is_face }: Figure) -> Result<Sighted, Refusal> {
    let line = Line::new(shot, area)?;
    let sight = line.sight();
    let by_size = if is_face { FACE_WIDTH } else { BODY_WIDTH } / (2.0 * sight.spread).max(0.005);
    let by_feet = sight.foot().filter(|_| !is_face && line.viewpoint.has_height);
    // Their feet may be behind something.
    let guess = match by_feet.filter(|distance| (distance / by_size).ln().abs() < 0.6) {
        Some(distance) => (distance, Ranger::Floor),
        None => (by_size, Ranger::Size),
    };
    let by_depth = line.by_depth().map(|distance| (distance, Ranger::Depth));
    let (distance, by) = by_depth.or_else(|| line.by_legs(guess.0)).unwrap_or(guess);
    Ok(line.report(line.at(distance), by))
}

impl<'a> Line<'a> {
    fn new(shot: &'a Shot, area: Area) -> Result<Self, Refusal> {
        let (eye, viewpoint) = shot.eye()?;
        // The middle of a wide box that is off to one side is not halfway between its bearings.
        let sides = [-0.5, 0.5].map(|side| step(&eye, area.center + DVec2::X * side * area.size));
        let way = (sides[0] + sides[1]).xy().normalize_or_zero();
        Ok(Self { shot, eye, viewpoint, area, step: way.extend(step(&eye, area.center).z) })
    }

    fn at(&self, distance: f64) -> DVec3 {
        self.eye.position() + self.step * distance
    }

    fn refuse(&self, why: &str) -> Sighted {
        Sighted {
            epoch: self.viewpoint.epoch,
            at: self.shot.taken_at,
            from: self.eye.position(),
            direction: self.step.normalize_or_zero(),
            found: Err(why.into()),
            nearest: 1.0,
            outline: Vec::new(),
            thing: None,
        }
    }

    fn report(&self, point: DVec3, by: Ranger) -> Sighted {
        Sighted { found: Ok((point, by)), ..self.refuse("") }
    }

    fn sight(&self) -> Sight {
        let Area { center, size } = self.area;
        let [left, right, top, bottom] = [DVec2::NEG_X, DVec2::X, DVec2::NEG_Y, DVec2::Y]
            .map(|side| step(&self.eye, center + side * size / 2.0));
        let part = self.shot.area.part_of(self.area);
        let (before, beyond) = (part.corner(), 1.0 - part.far_corner());
        Sight {
            from: self.eye.position(),
            way: self.step.xy(),
            spread: (left.xy().angle_to(right.xy()).abs() / 2.0).min(1.2).tan(),
            top: top.z,
            bottom: bottom.z,
            shows_foot: size.y > 0.0 && beyond.y > EDGE,
            goes_on: [before.x < EDGE, beyond.x < EDGE],
        }
    }

    fn by_size(&self) -> Option<BySize> {
        let thing = recognition::pointed_at(self.shot.regions.get()?, self.area)?;
        let area = Area::from(thing);
        let shows_top = self.shot.area.part_of(area).corner().y > EDGE;
        let stature =
            thing.kind.stature.filter(|_| shows_top && area.agreement(self.area) > SAME_THING);
        BySize::new(&Line::new(self.shot, area).ok()?.sight(), stature?)
    }

    /// The nearer readings count, since a thin thing has its background all round it.
    fn by_depth(&self) -> Option<f64> {
        let readings =
            self.shot.depth.as_ref()?.around(self.area.center, self.area.size * CORE / 2.0);
        let readings: Vec<_> = readings.collect();
        let sample = readings.iter().step_by(readings.len() / 500 + 1);
        let points: Vec<_> = sample.map(|(place, metres)| self.eye.ray(*place) * metres).collect();
        let is_above_floor = |point: &DVec3| self.eye.position().z + point.z > FLOOR_HEIGHT;
        let is_flat = !self.viewpoint.has_height
            || points.iter().filter(|point| is_above_floor(point)).count() * 10 < points.len();
        let on_it = points.into_iter().filter(|point| is_flat || is_above_floor(point));
        let mut distances: Vec<_> = on_it.map(|point| point.xy().length()).collect();
        distances.sort_by(f64::total_cmp);
        distances.get(distances.len() / 4).copied()
    }

    /// The distance over the ground at which it meets `other`.
    fn crossing(&self, other: &Self) -> Option<f64> {
        let (ours, theirs) = (self.step.xy(), other.step.xy());
        let apart = (other.eye.position() - self.eye.position()).xy();
        let [distance, theirs_too] =
            [theirs, ours].map(|way| apart.perp_dot(way) / ours.perp_dot(theirs));
        let Sight { top, bottom, .. } = self.sight();
        let miss = self.at(distance).distance(other.at(theirs_too));
        let is_sound = self.viewpoint.epoch == other.viewpoint.epoch
            && ours.perp_dot(theirs).abs() > LEAST_PARALLAX
            && distance.min(theirs_too) > 0.0
            && miss < CROSSING.0 + CROSSING.1 * (top - bottom) * distance;
        is_sound.then_some(distance)
    }

    /// The legs that best fit the line of sight, and the distance at which the person seems to be.
    fn by_legs(&self, guess: f64) -> Option<(f64, Ranger)> {
        let lidar = self.viewpoint.lidar.as_ref()?;
        let legs = blobs::find(lidar.origin.xy(), &lidar.hits).into_iter().filter_map(|blob| {
            let (offset, way) = (blob.center - self.eye.position().xy(), self.step.xy());
            let (along, aside) = (offset.dot(way), offset.perp_dot(way).abs());
            let misfit = (along / guess).ln().abs();
            // A chair's legs are thinner, and a bin is wider.
            let oddness = 3.0 * (blob.width - 0.35).max(0.0) + 9.0 * (0.07 - blob.breadth).max(0.0);
            (aside < 0.35 && misfit < 0.9).then_some((along, misfit + 2.0 * aside + oddness))
        });
        legs.min_by(|a, b| a.1.total_cmp(&b.1)).map(|(along, _)| (along, Ranger::Lidar))
    }
}

fn step(eye: &Eye, place: DVec2) -> DVec3 {
    let ray = eye.ray(place);
    ray / ray.xy().length().max(1e-6)
}

#[cfg(test)]
mod tests {
    use glam::UVec2;
    use image::RgbImage;
    use space::{DepthImage, Pose};

    use super::*;
    use crate::shot::tests::shot_from;

    const MUG: DVec3 = DVec3::new(3.0, 0.0, 0.78);

    fn seeing(thing: DVec3, robot: Pose) -> (Shot, Area) {
        let shot = shot_from(robot, &RgbImage::new(8, 6));
        let (center, depth) = shot.eye().unwrap().0.sees(thing).unwrap();
        (shot, Area { center, size: DVec2::splat(0.08 / depth) })
    }

    #[test]
    fn what_one_view_cannot_range_two_can_if_they_part_enough_and_meet() {
        let (first, its_area) = seeing(MUG, Pose::default());
        let again = |thing, robot| {
            let (shot, area) = seeing(thing, robot);
            range(&shot, area, Some((&first, its_area))).unwrap().found
        };
        assert_eq!(range(&first, its_area, None).unwrap().found, Err(UNSURE.into()));
        let (point, by) = again(MUG, Pose::new(1.5, 0.6, -0.2)).unwrap();
        assert!(point.distance(MUG) < 0.01 && by == Ranger::Parallax);
        assert!(again(MUG, Pose::new(1.5, 0.05, 0.0)).is_err());
        assert!(again(MUG + DVec3::Z * 0.4, Pose::new(1.5, 0.6, -0.2)).is_err());
    }

    #[test]
    fn depth_in_a_box_is_the_things_and_not_that_of_the_wall_between_its_legs() {
        let size = UVec2::new(80, 60);
        let reading = |index| if index % 80 % 3 == 0 { 2000 } else { 4000 };
        let depth = Some(DepthImage { size, millimetres: (0..80 * 60).map(reading).collect() });
        let shot = Shot { depth, ..shot_from(Pose::default(), &RgbImage::new(8, 6)) };
        let area = Area { center: DVec2::splat(0.5), size: DVec2::splat(0.2) };
        let (point, by) = range(&shot, area, None).unwrap().found.unwrap();
        assert!((point.x - 2.0).abs() < 0.03 && by == Ranger::Depth);
    }
}
