//! Where to look from, to tell how far along a line of sight a thing is.

use glam::DVec2;
use space::grid::{self, Floor};

use crate::world::World;

/// In metres: between the places that are weighed, how far along the line the robot goes at once,
/// and how far to its side.
const STEP: f64 = 0.35;
const ADVANCE: f64 = 2.2;
const ASIDE: f64 = 1.1;
/// How far the line is followed, and how near and how far a place on it is well seen.
const LENGTH: f64 = 5.0;
const WELL_SEEN: std::ops::Range<f64> = 0.7..2.6;
/// Radians between the two lines of sight.
const PARALLAX: f64 = 0.22;
/// Radians that any camera takes in at once.
const ONE_VIEW: f64 = 0.7;
/// What a view with less is worth. In a corridor there is no other, and the lidar sees more from nearer.
const HEAD_ON: f64 = 0.25;
/// In metres.
const ELBOW_ROOM: f64 = 0.12;

pub struct Vantage {
    pub position: DVec2,
    /// The middle of what it shows of the line.
    pub facing: DVec2,
    /// How far along the line that ends.
    pub reach: f64,
}

/// The thing is at least `nearest` metres along `way`, from where it was seen.
pub fn choose(world: &World, from: DVec2, way: DVec2, nearest: f64) -> Option<Vantage> {
    let (planner, robot) = (world.planner(), world.pose().ok()?.position);
    let is_clear = |eye: DVec2, point: DVec2| {
        let mut between = grid::along(eye, point.move_towards(eye, STEP));
        between.all(|on| world.grid().floor(on) != Floor::Blocked)
    };
    let steps = (0..).map(|step| nearest + f64::from(step) * STEP);
    let line: Vec<_> =
        steps.take_while(|along| *along < LENGTH).map(|along| from + way * along).collect();
    let weigh = |(position, trip): (DVec2, f64)| {
        let is_on_the_way = (position - from).perp_dot(way).abs() < ASIDE;
        (is_on_the_way && (position - robot).dot(way) < ADVANCE).then_some(())?;
        let parallax = |point: &DVec2| way.angle_to(*point - position).abs();
        let shows = |point: &&DVec2| {
            WELL_SEEN.contains(&point.distance(position))
                && parallax(point) < 1.2
                && is_clear(position, **point)
        };
        let mut shown: Vec<_> = line.iter().filter(shows).collect();
        let first = **shown.first()? - position;
        shown.retain(|point| first.angle_to(**point - position).abs() < ONE_VIEW);
        let worth = |point: &&DVec2| if parallax(point) < PARALLAX { HEAD_ON } else { 1.0 };
        let worth: f64 = shown.iter().map(worth).sum();
        // What is only just wide enough may not be, when the lidar has seen it from nearer.
        let tightness = f64::from(planner.room_at(position) < world.way_radius() + ELBOW_ROOM);
        let facing = **shown.get((shown.len() - 1) / 2)?;
        let reach = shown.last()?.distance(from);
        Some((Vantage { position, facing, reach }, worth - trip / 4.0 - tightness))
    };
    let mut places = planner.reachable(robot, STEP / 2.0);
    places.retain(|(place, trip)| *trip < 2.0 * ADVANCE && place.distance(robot) > STEP);
    let best = places.into_iter().filter_map(weigh).max_by(|a, b| a.1.total_cmp(&b.1));
    best.map(|(vantage, _)| vantage)
}
