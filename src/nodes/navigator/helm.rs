//! From a way to the velocity that follows it, for each kind of base.

use glam::DVec2;
use protocol::movement::BaseKind;
use space::{Pose, Velocity, grid::Floor};

use crate::world::World;

/// It steers for a point this far along the way, or a nearer one if that curve is not clear.
const LOOKAHEADS: [f64; 3] = [0.55, 0.35, 0.2];
/// Failing those, it tries curves that differ by this much, in radians a metre.
const SWERVES: [f64; 8] = [0.6, -0.6, 1.3, -1.3, 2.2, -2.2, 3.5, -3.5];
/// It keeps this much further from things than `motion` insists on, so that it is seldom refused.
pub const SPARE: f64 = 0.03;
const SIDE_MARGIN: f64 = 0.03 + SPARE / 2.0;
/// It begins to turn on the spot at the first of these radians off its way, and ends at the second.
const WHEELS_TURN: (f64, f64) = (0.9, 0.2);
const LEGS_TURN: (f64, f64) = (0.4, 0.12);
const TURN_GAIN: f64 = 2.5;
/// One leg of a three-point turn, in metres.
const SHUNT: f64 = 0.45;
const SHUNT_SPEED: f64 = 0.15;

#[derive(Default)]
pub struct Helm {
    is_turning: bool,
    /// Whether the leg of a three-point turn is forwards, and where it began.
    shunt: Option<(bool, DVec2)>,
}

/// What is round the robot, in its own frame.
pub struct Surroundings<'a> {
    world: &'a World,
    pub robot: Pose,
    obstacles: Vec<DVec2>,
}

impl<'a> Surroundings<'a> {
    pub fn new(world: &'a World, robot: Pose) -> Self {
        let reach = world.base.footprint.outer_radius() + world.base.stop_distance + 0.2;
        let unscanned =
            world.grid.around(robot.position, reach).filter(|(_, floor)| *floor == Floor::Overhung);
        let hits = world.scan().map(|scan| world.obstacles(&scan)).unwrap_or_default();
        let points = unscanned.map(|(point, _)| point).chain(hits).map(|point| robot.sees(point));
        Self {
            world,
            robot,
            obstacles: points
                .filter(|point| world.base.footprint.distance_to(*point) > 0.0)
                .collect(),
        }
    }

    /// Nothing is in the way for the stopping distance, and a sensor has looked there.
    fn allow(&self, velocity: Velocity) -> bool {
        let Self { world, robot, obstacles } = self;
        let (footprint, horizon) = (world.base.footprint, world.base.stop_distance + SPARE);
        let is_seen = |share: f64| {
            let seconds = share * (footprint.front() + horizon) / velocity.linear.abs();
            world.grid.floor(robot.then(velocity.over(seconds)).position) != Floor::Unseen
        };
        footprint.room(obstacles, velocity, SIDE_MARGIN, horizon).is_infinite()
            && (!world.has_lidar() || [0.6, 0.8, 1.0].into_iter().all(is_seen))
    }
}

impl Helm {
    /// So that a robot that cannot see round it sets off in a straight line.
    pub fn turning_first() -> Self {
        Self { is_turning: true, shunt: None }
    }

    /// `None` if the way is blocked.
    pub fn follow(
        &mut self,
        around: &Surroundings,
        way: &[DVec2],
        speed: f64,
        was_refused: bool,
    ) -> Option<Velocity> {
        let base = &around.world.base;
        let radius = base.kind.min_turn_radius();
        let aims = LOOKAHEADS.map(|distance| {
            around.robot.sees(ahead(way, around.robot.position, distance + radius / 2.0))
        });
        let [far, _, near] = aims.map(DVec2::to_angle);
        let (begin, end) = if base.kind == BaseKind::Legs { LEGS_TURN } else { WHEELS_TURN };
        self.is_turning = far.abs() > if self.is_turning { end } else { begin };
        if self.is_turning {
            return self.turn(around, far, was_refused);
        }

        let tightest = if base.kind == BaseKind::Legs { 0.0 } else { 1.0 / radius };
        let curves = aims.map(|aim| 2.0 * aim.y / aim.length_squared().max(0.01));
        let swerves =
            SWERVES.iter().filter(|_| around.world.has_lidar()).map(|swerve| curves[0] + swerve);
        let along = |curve: f64| {
            let curve = curve.clamp(-tightest, tightest);
            let speed = speed.min(0.6 * base.angular.max / curve.abs()).max(base.linear.min);
            Velocity::new(speed, speed * curve)
        };
        let is_backing_off =
            self.shunt.is_some_and(|(_, from)| from.distance(around.robot.position) < SHUNT / 3.0);
        match curves.into_iter().chain(swerves).map(along).find(|velocity| around.allow(*velocity))
        {
            Some(velocity) if !is_backing_off => {
                self.shunt = None;
                Some(velocity)
            }
            _ if radius > 0.0 || near.abs() > 0.1 => self.turn(around, near, was_refused),
            _ => None,
        }
    }

    /// Towards `bearing`: on the spot, or else back and forth.
    pub fn turn(
        &mut self,
        around: &Surroundings,
        bearing: f64,
        was_refused: bool,
    ) -> Option<Velocity> {
        let (base, here) = (&around.world.base, around.robot.position);
        let radius = base.kind.min_turn_radius();
        if radius == 0.0 {
            let rate =
                (bearing.abs() * TURN_GAIN).min(0.7 * base.angular.max).max(base.angular.min);
            return Some(Velocity::new(0.0, rate.copysign(bearing)));
        }
        let speed = SHUNT_SPEED.max(base.linear.min);
        let leg = |is_forwards| {
            Velocity::new(
                if is_forwards { speed } else { -speed },
                (speed / radius).copysign(bearing),
            )
        };
        let (is_forwards, from) = *self.shunt.get_or_insert((false, here));
        let can_go_on = !was_refused && around.allow(leg(is_forwards));
        if (!can_go_on || from.distance(here) > SHUNT) && around.allow(leg(!is_forwards)) {
            self.shunt = Some((!is_forwards, here));
            return Some(leg(!is_forwards));
        }
        can_go_on.then(|| leg(is_forwards))
    }
}

/// The point of `way` that is `distance` beyond the robot, or its end.
fn ahead(way: &[DVec2], robot: DVec2, distance: f64) -> DVec2 {
    let points = || way.windows(2).flat_map(|pair| space::grid::along(pair[0], pair[1]));
    let nearest = points()
        .enumerate()
        .min_by(|(_, a), (_, b)| a.distance_squared(robot).total_cmp(&b.distance_squared(robot)));
    let mut rest = points().skip(nearest.map_or(0, |(index, _)| index));
    rest.find(|point| point.distance(robot) >= distance).or(way.last().copied()).unwrap_or(robot)
}
