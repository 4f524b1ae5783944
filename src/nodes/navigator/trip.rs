//! Getting to a spot, round whatever is in the way.

use std::time::Duration;

use glam::DVec2;
use protocol::{Refusal, sight::Epoch};
use space::wrapped;

use crate::{
    helm::{Helm, Surroundings},
    pursuit::{Goal, Obstruction, Pursuit, WAIT},
    steering::{Next, Steering, Step},
    world::{Destination, World},
};

/// Long enough for someone to walk past.
const PATIENCE: Duration = Duration::from_secs(4);
/// For someone to notice the robot by themselves, and for the robot to find itself.
const BEFORE_ASKING: Duration = Duration::from_secs(2);
const SEEKING: Duration = Duration::from_secs(15);
/// The robot has got nowhere if it has not come this many metres in this time.
const HEADWAY: (f64, Duration) = (0.15, Duration::from_secs(15));
/// It has been carried if its target has shifted by this many metres when it finds itself.
const CARRIED: f64 = 1.0;
const FACING: f64 = 0.1;
/// The metres of the lowest table.
const RAISED: f64 = 0.35;
/// A grid holds 64 m a side, and the way must fit on it.
const FURTHEST: f64 = 60.0;
/// A trip that gets longer than this many times its first plan, and these metres, has gone astray.
const ALLOWANCE: (f64, f64) = (3.0, 15.0);

const KEEP_OUT: &str = " It may lie in a keep-out zone, or behind one.";
const RESTARTED: &str = "The odometry has jumped or restarted. Try again.";
const MOVED: &str = "The robot has been picked up or pushed elsewhere.";
const NO_HEADWAY: &str = "The robot is getting no nearer. Back away, or choose another spot.";

/// Whether the robot is where its wheels have taken it, with where the target last lay from it.
#[derive(Clone, Copy, PartialEq)]
enum Footing {
    Sure(DVec2),
    /// It has had to find itself since.
    Doubted(DVec2),
    Carried,
}

pub struct Trip {
    destination: Destination,
    /// Of the thing that it goes up to.
    height: Option<f64>,
    pursuit: Pursuit,
    /// The sheet that the pursuit was begun on.
    epoch: Epoch,
    odometry_runs: u32,
    footing: Footing,
    here: DVec2,
    travelled: f64,
    allowance: f64,
    blocked: Option<(Duration, bool)>,
    last_headway: (DVec2, Duration),
}

impl Trip {
    /// Fails, with nothing moved, if it cannot be made.
    pub fn new(
        world: &mut World,
        destination: Destination,
        goal: Goal,
        height: Option<f64>,
        now: Duration,
    ) -> Result<Self, Refusal> {
        let (here, target) = (world.pose()?.position, world.find(&destination)?.position);
        if here.distance(target) > FURTHEST {
            return Err(format!(
                "That spot is {:.0} m away, and the robot goes no further than {FURTHEST} m at \
                 once. Choose one on the way. Positions are in cm.",
                here.distance(target),
            )
            .into());
        }
        match (goal, &destination) {
            (Goal::On, Destination::Stored(_)) => world.note_room(target),
            (Goal::On, Destination::Spot(_)) => world.note_floor(target),
            _ => {}
        }
        let mut pursuit = Pursuit::new(world, goal);
        pursuit.is_raised = height.is_some_and(|height| height > RAISED);
        if let Some((_, Some(reason @ (Obstruction::NoWay | Obstruction::Occupied)))) =
            pursuit.step(world, target, 0.0, None, now)?
        {
            let zones = if world.keep_out.1.is_empty() { "" } else { KEEP_OUT };
            return Err(format!("{reason}{zones}").into());
        }
        Ok(Self {
            destination,
            height,
            allowance: ALLOWANCE.0 * pursuit.length() + ALLOWANCE.1,
            pursuit,
            epoch: world.epoch(),
            odometry_runs: world.odometry_runs,
            footing: Footing::Sure(world.pose()?.sees(target)),
            here,
            travelled: 0.0,
            blocked: None,
            last_headway: (here, now),
        })
    }

    /// Whether it has failed for what would end any other trip too.
    pub fn is_upset(&self, world: &World) -> bool {
        self.footing == Footing::Carried
            || world.odometry_runs != self.odometry_runs
            || world.bearings.is_slipping()
            || world.epoch() != self.epoch
    }

    /// Fails once it has been held up for too long.
    fn bear(&mut self, obstruction: Option<Obstruction>, now: Duration) -> Result<(), Refusal> {
        let is_someone = obstruction == Some(Obstruction::Someone);
        let so_far = self.blocked.filter(|(_, was_someone)| *was_someone == is_someone);
        self.blocked = obstruction.map(|_| so_far.unwrap_or((now, is_someone)));
        if is_someone || self.last_headway.0.distance(self.here) > HEADWAY.0 {
            self.last_headway = (self.here, now);
        }
        let patience = if is_someone { WAIT + PATIENCE } else { PATIENCE };
        let is_stuck = self.blocked.is_some_and(|(since, _)| now > since + patience)
            || self.travelled > self.allowance
            || now > self.last_headway.1 + HEADWAY.1;
        let reason = || obstruction.map_or(NO_HEADWAY.into(), |reason| reason.to_string());
        if is_stuck { Err(reason().into()) } else { Ok(()) }
    }
}

impl Steering for Trip {
    fn step(&mut self, world: &mut World, refusal: Option<&str>, now: Duration) -> Next {
        if world.odometry_runs != self.odometry_runs {
            return Err(RESTARTED.into());
        }
        let target = world.find(&self.destination);
        if (world.bearings.is_in_doubt() || target.is_err())
            && world.is_seeking()
            && now < self.last_headway.1 + SEEKING
        {
            if let Footing::Sure(lay) = self.footing {
                self.footing = Footing::Doubted(lay);
            }
            self.epoch = world.epoch();
            self.pursuit.begin_again(world);
            return Ok(Some(Step::default()));
        }
        let (robot, target) = (world.pose()?, target.map(|target| target.position));
        // Whoever picks the robot up does not expect it to drive off when it is put down.
        if let Footing::Doubted(lay) = self.footing
            && !target.as_ref().is_ok_and(|target| lay.distance(robot.sees(*target)) <= CARRIED)
        {
            (self.here, self.footing) = (robot.position, Footing::Carried);
            return Err(MOVED.into());
        }
        let target = target?;
        self.footing = Footing::Sure(robot.sees(target));
        let moved = std::mem::replace(&mut self.here, robot.position).distance(robot.position);
        match std::mem::replace(&mut self.epoch, world.epoch()) == self.epoch {
            true => self.travelled += moved,
            false => self.pursuit.begin_again(world),
        }
        let progress = self.pursuit.step(world, target, world.settings.speed, refusal, now)?;
        let Some((velocity, obstruction)) = progress else { return Ok(None) };
        self.bear(obstruction, now)?;
        let gaze = match self.pursuit.goal {
            Goal::Beside(_) | Goal::Across(_)
                if !world.has_depth || robot.position.distance(target) < 1.5 =>
            {
                match self.height {
                    Some(height) => world.gaze_under(robot, target, height),
                    None => world.gaze(robot, target, world.eye_height / 2.0),
                }
            }
            // The depth camera should see the floor that comes next.
            _ => DVec2::Y * if world.has_depth { -0.35 } else { 0.0 },
        };
        Ok(Some(Step { velocity, gaze }))
    }

    fn explain(&self, world: &World, reason: Refusal) -> Refusal {
        // A trip is begun again after asking to pass, so its count would mislead.
        let how_far = match self.blocked {
            Some((_, true)) => "Stopped".into(),
            _ => format!("Stopped after {:.0} cm", self.travelled * 100.0),
        };
        match world.find(&self.destination) {
            Ok(target) => {
                let left = target.position.distance(self.here) - world.base.footprint.front();
                format!("{how_far}, {:.0} cm from the spot. {reason}", left.max(0.0) * 100.0).into()
            }
            Err(_) => format!("{how_far}. {reason}").into(),
        }
    }

    fn way(&self) -> Vec<DVec2> {
        self.pursuit.way.clone()
    }

    fn would_ask_to_pass(&self, now: Duration) -> bool {
        self.blocked.is_some_and(|(since, is_someone)| is_someone && now > since + BEFORE_ASKING)
    }
}

/// A trip for a better view, which ends without a fault wherever the way does.
pub struct Outing(pub Trip);

impl Steering for Outing {
    fn step(&mut self, world: &mut World, refusal: Option<&str>, now: Duration) -> Next {
        match self.0.step(world, refusal, now) {
            Err(_) if !self.0.is_upset(world) => Ok(None),
            next => next,
        }
    }

    fn way(&self) -> Vec<DVec2> {
        self.0.way()
    }
}

/// Turns a base that cannot turn on the spot.
pub struct Shunting {
    heading: f64,
    helm: Helm,
    until: Duration,
}

impl Shunting {
    pub fn new(heading: f64, now: Duration) -> Self {
        Self { heading, helm: Helm::default(), until: now + Duration::from_secs(60) }
    }
}

impl Steering for Shunting {
    fn step(&mut self, world: &mut World, refusal: Option<&str>, now: Duration) -> Next {
        let robot = world.pose()?;
        let bearing = wrapped(self.heading - robot.yaw);
        if bearing.abs() < FACING {
            return Ok(None);
        }
        let velocity = self.helm.turn(&Surroundings::new(world, robot), bearing, refusal.is_some());
        let velocity = velocity.filter(|_| now < self.until).ok_or_else(|| {
            format!(
                "There is no room to turn the last {:.0} degrees. Drive clear first.",
                bearing.abs().to_degrees()
            )
        })?;
        Ok(Some(Step { velocity, gaze: DVec2::ZERO }))
    }
}
