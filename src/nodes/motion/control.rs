//! Decides who may move the robot, and carries out their commands.
//!
//! The order of precedence is the emergency stop, a script, face following, sway.

use std::{
    collections::{BTreeMap, BTreeSet, VecDeque},
    sync::Arc,
    time::Duration,
};

use glam::DVec2;
use protocol::movement::{
    BaseKind, Command, Direction, Done, Gaze, JointUnits, LeaseId, MAY_NOT_MOVE, Mandate, Meters,
    Outcome, Radians, Renewal,
};
use space::Velocity;

use super::{
    Now,
    base::{Axis, Base},
    joints::{
        JointCommand, Joints, Plan,
        animations::{Animations, Color, Keyframe, parse_color},
        gait::Legs,
    },
    lease::Lease,
    stops::Stops,
};
use crate::settings::{ControllerKind, GimbalAxis, MotionSettings};

const ESTOPPED: &str =
    "The emergency stop is on. Nothing moves until a person calls motion/release_estop.";
const NO_LEASE: &str =
    "The script lost its hold on the robot, which has stopped: brain stalled, or motion restarted.";
const HALTED: &str = "The robot was told to stop, and has stopped.";
/// How long joints may lag behind their trajectory before the script is told.
const JOINT_LAG: Duration = Duration::from_millis(500);
/// How long face following keeps sway off the joints.
const GAZE_HOLD: Duration = Duration::from_secs(1);
const WISH_DURATION: Duration = Duration::from_millis(200);

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Reflex {
    Sway,
    Gaze,
}

/// What the node is to send after a tick.
#[derive(Debug, Default)]
pub struct Effects {
    pub velocity: Option<Velocity>,
    pub joints: BTreeMap<String, JointCommand>,
    pub color: Option<Color>,
    /// The answer to the command that was accepted last.
    pub outcome: Option<Outcome>,
}

/// What an accepted command is waiting for.
enum Running {
    Base,
    /// For one tick.
    Steered,
    Joints {
        plan: Plan,
        ends: Duration,
    },
    Nothing(Outcome),
}

pub struct Control {
    pub settings: Arc<MotionSettings>,
    pub base: Base,
    pub joints: Joints,
    pub animations: Animations,
    pub stops: Stops,
    legs: Legs,
    lease: Lease,
    estopped: bool,
    /// By the stop, or by its button's silence.
    is_frozen: bool,
    running: Option<Running>,
    /// Why a move that was left running has halted, until the script has been told.
    fault: Option<String>,
    colors: VecDeque<(Duration, Color)>,
    gaze_until: BTreeMap<String, Duration>,
    /// Whatever the joints are playing is a reflex.
    is_wishing: bool,
}

impl Control {
    pub fn new(settings: Arc<MotionSettings>, animations: Animations) -> Self {
        Self {
            settings,
            base: Base::default(),
            joints: Joints::default(),
            animations,
            stops: Stops::default(),
            legs: Legs::default(),
            lease: Lease::default(),
            estopped: false,
            is_frozen: false,
            running: None,
            fault: None,
            colors: VecDeque::new(),
            gaze_until: BTreeMap::new(),
            is_wishing: false,
        }
    }

    /// Ends any earlier lease. `id` must be random, so that no restart can bring an old one back.
    pub fn acquire(&mut self, id: LeaseId, mandate: Mandate, now: Now) -> Result<(), String> {
        self.check_stop(now)?;
        if now.robot.is_zero() {
            return Err("use_sim_time is set, but /clock is silent. Start the simulation.".into());
        }
        if self.lease.is_held() {
            self.stop("Another script has taken over the robot.", now);
        }
        self.base.take_movement();
        self.is_wishing = false;
        self.lease.grant(id, now.steady);
        self.lease.mandate = mandate;
        Ok(())
    }

    pub fn renew(&mut self, id: LeaseId, now: Now) -> Result<Renewal, String> {
        if !self.lease.renew(id, now.steady) {
            return Err(self.refusal(id, now));
        }
        Ok(Renewal { fault: self.fault.take(), has_moved: self.base.take_movement() })
    }

    pub fn release(&mut self, id: LeaseId, now: Now) {
        if self.lease.is_valid(id, now.steady) {
            self.stop("The script has ended.", now);
        }
    }

    /// Ends the lease, whoever holds it. Unlike the emergency stop, it needs no release.
    pub fn halt(&mut self, now: Now) {
        self.lease.halt();
        self.stop(HALTED, now);
    }

    /// An accepted command is answered by a later tick, which may be the very next.
    pub fn accept(&mut self, id: LeaseId, command: Command, now: Now) -> Result<(), String> {
        if !self.lease.is_valid(id, now.steady) {
            return Err(self.refusal(id, now));
        }
        if self.running.is_some() {
            return Err("Another command is still running.".into());
        }
        if let Some(fault) = self.fault.take() {
            return Err(fault);
        }
        self.running = Some(self.begin(command, now)?);
        Ok(())
    }

    /// Moves joints for a reflex, unless something that matters more has them.
    pub fn wish(
        &mut self,
        reflex: Reflex,
        mut positions: BTreeMap<String, f64>,
        now: Now,
    ) -> Result<(), String> {
        if self.is_held(now) {
            return Ok(());
        }
        self.is_wishing = true;
        self.gaze_until.retain(|_, until| now.steady < *until);
        if reflex == Reflex::Sway {
            positions.retain(|joint, _| !self.gaze_until.contains_key(joint));
        }
        positions.retain(|joint, _| self.permit(joint, Mandate::MayTravel, now).is_ok());
        let keyframe = Keyframe { duration: WISH_DURATION, positions, color: None };
        let plan = self.joints.play(&[keyframe], &self.settings, now)?;
        if reflex == Reflex::Gaze {
            self.gaze_until
                .extend(plan.end_pose.into_keys().map(|joint| (joint, now.steady + GAZE_HOLD)));
        }
        Ok(())
    }

    /// Whether something that matters more than a reflex has the joints.
    pub fn is_held(&self, now: Now) -> bool {
        self.check_stop(now).is_err()
            || self.lease.is_held()
            || (self.joints.is_playing() && !self.is_wishing)
    }

    /// Whether a tick has nothing to do, until something is asked.
    pub fn is_at_rest(&self, now: Now) -> bool {
        !(self.estopped
            || self.lease.is_held()
            || self.joints.is_playing()
            || self.base.is_moving())
            && (self.running.is_none() && self.colors.is_empty() && self.base.output(now).is_none())
    }

    pub fn is_estopped(&self) -> bool {
        self.estopped
    }

    pub fn estop(&mut self, now: Now) {
        self.stops.count(now.steady);
        if !std::mem::replace(&mut self.estopped, true) {
            self.freeze(ESTOPPED, now);
            for (name, controller) in &self.settings.controllers {
                // A forward controller stops when its commands do.
                if controller.kind == ControllerKind::Trajectory {
                    self.joints.want_held(name);
                }
            }
        }
    }

    /// Unlike [`Self::stop`], it lets nothing finish, and legs do not move to their standing pose.
    fn freeze(&mut self, reason: &str, now: Now) {
        self.stop(reason, now);
        self.legs.freeze();
        self.joints.hold_playing(&self.settings, now);
        self.is_frozen = true;
    }

    /// Fails, saying why, while the hardware button is down or might be.
    pub fn may_release_estop(&self, now: Now) -> Result<(), String> {
        match &self.settings.switches.button {
            Some(topic) if self.base.sensors.switch(&self.settings, topic, now.steady)? => {
                Err(format!("The stop button on {topic} is still down. Release it first."))
            }
            _ => Ok(()),
        }
    }

    pub fn release_estop(&mut self, now: Now) -> Result<(), String> {
        self.may_release_estop(now)?;
        self.estopped = false;
        self.is_frozen = false;
        self.joints.let_go();
        Ok(())
    }

    /// Ends the lease and all that it set moving, with no ramp.
    pub fn stop(&mut self, reason: &str, now: Now) {
        self.lease.end();
        self.fault = None;
        self.base.halt(now);
        // A walk that has ended by itself is left to reach its standing pose.
        if matches!(self.running, Some(Running::Joints { .. })) || self.legs.is_walking() {
            self.joints.hold_playing(&self.settings, now);
            self.colors.clear();
        }
        self.running = self.running.take().map(|_| Running::Nothing(Err(reason.into())));
    }

    pub fn tick(&mut self, now: Now) -> Effects {
        match self.check_stop(now) {
            Err(reason) if !self.is_frozen => self.freeze(&reason, now),
            checked => self.is_frozen = checked.is_err(),
        }
        if self.lease.has_run_out(now.steady) {
            self.stop(NO_LEASE, now);
        }
        if let Some(Running::Joints { plan, .. }) = &self.running
            && let Err(reason) = self.permit_all(plan.end_pose.keys(), now)
        {
            self.joints.hold_playing(&self.settings, now);
            self.running = Some(Running::Nothing(Err(reason)));
        }
        let settings = Arc::clone(&self.settings);
        let driven = self.base.tick(&settings, now);
        let walked = self.legs.follow(
            self.base.velocity(),
            &mut self.joints,
            &self.animations,
            &settings,
            now,
        );
        if let Err(reason) = driven.and(walked) {
            self.base.halt(now);
            match self.running {
                Some(Running::Base | Running::Steered) => {
                    self.running = Some(Running::Nothing(Err(reason)))
                }
                _ => self.fault = Some(reason).filter(|_| self.lease.is_held()),
            }
        }
        if self.estopped {
            self.base.send_zeros(now);
        }

        let outcome = self.outcome(now);
        if outcome.is_some() {
            self.running = None;
        }
        let due = self.colors.iter().take_while(|(at, _)| *at <= now.robot).count();
        Effects {
            velocity: self.base.output(now),
            joints: self.joints.tick(&settings, now),
            color: self.colors.drain(..due).next_back().map(|(_, color)| color),
            outcome,
        }
    }

    /// Fails while the stop is on, or its button could be down without our knowing.
    fn check_stop(&self, now: Now) -> Result<(), String> {
        if self.estopped { Err(ESTOPPED.into()) } else { self.may_release_estop(now) }
    }

    /// A command is judged by what it moves: a leg can walk the robot, in any direction.
    fn permit(&self, joint: &str, mandate: Mandate, now: Now) -> Result<(), String> {
        if mandate != Mandate::Asked && !self.joints.moves_unasked(joint, &self.settings) {
            return Err(format!("The joint {joint} moves only when a person asks."));
        }
        if !self.animations.walks_with(joint, &self.settings) {
            return Ok(());
        }
        let may_travel = if mandate.may_travel() { Ok(()) } else { Err(MAY_NOT_MOVE.into()) };
        may_travel
            .and_then(|()| self.base.check_clear_all_round(&self.settings, now))
            .map_err(|reason| format!("The robot walks with {joint}. {reason}"))
    }

    fn permit_all<'a>(
        &self,
        mut joints: impl Iterator<Item = &'a String>,
        now: Now,
    ) -> Result<(), String> {
        joints.try_for_each(|joint| self.permit(joint, self.lease.mandate, now))
    }

    fn refusal(&self, id: LeaseId, now: Now) -> String {
        let lost = if self.lease.was_halted(id) { HALTED } else { NO_LEASE };
        self.check_stop(now).err().unwrap_or(lost.into())
    }

    fn outcome(&self, now: Now) -> Option<Outcome> {
        match self.running.as_ref()? {
            Running::Nothing(outcome) => Some(outcome.clone()),
            Running::Steered => Some(Ok(Done {
                remark: self.base.obstruction().unwrap_or_default(),
                ..Done::default()
            })),
            Running::Base => {
                let is_standing_up = self.settings.gait.is_some()
                    && !self.legs.is_walking()
                    && self.joints.is_playing();
                (!self.base.is_unfinished() && !is_standing_up)
                    .then(|| Ok(Done { was_slowed: self.base.was_slowed(), ..Done::default() }))
            }
            Running::Joints { ends, .. } if now.robot < *ends => None,
            Running::Joints { plan, ends } => {
                match self.joints.straggler(&plan.end_pose, &self.settings, now) {
                    None => Some(Ok(Done { remark: plan.remark.clone(), ..Done::default() })),
                    Some(_) if now.robot < *ends + JOINT_LAG => None,
                    Some(joint) => {
                        let remark = format!(
                            "{} {joint} has not reached its position; it may be blocked.",
                            plan.remark
                        );
                        Some(Ok(Done { remark: remark.trim().into(), ..Done::default() }))
                    }
                }
            }
        }
    }

    fn begin(&mut self, command: Command, now: Now) -> Result<Running, String> {
        let settings = Arc::clone(&self.settings);
        check_numbers(&command)?;
        check_base(&command, settings.kind())?;
        let may_travel = if self.lease.mandate.may_travel() { Ok(()) } else { Err(MAY_NOT_MOVE) };
        let mut drive = |axis, amount, speed| {
            may_travel?;
            self.base.begin(axis, amount, speed, &settings);
            Ok(Running::Base)
        };
        match command {
            Command::Start(Direction::Forward, speed) => drive(Axis::Linear, f64::INFINITY, speed),
            Command::Start(Direction::Reverse, speed) => {
                drive(Axis::Linear, f64::NEG_INFINITY, speed)
            }
            Command::Start(Direction::Left, speed) => drive(Axis::Angular, f64::INFINITY, speed),
            Command::Start(Direction::Right, speed) => {
                drive(Axis::Angular, f64::NEG_INFINITY, speed)
            }
            Command::Drive(Meters(distance), speed) => drive(Axis::Linear, distance, speed),
            Command::Turn(Radians(angle), speed) => drive(Axis::Angular, angle, speed),
            Command::Strafe(Meters(distance), speed) => drive(Axis::Sideways, distance, speed),
            Command::Arc { radius: Meters(radius), distance: Meters(distance), speed } => {
                may_travel?;
                self.base.begin_arc(radius, distance, speed, &settings);
                Ok(Running::Base)
            }
            Command::Steer { velocity, gaze } => {
                may_travel?;
                self.base.steer(velocity, now);
                if let Some(gaze) = gaze {
                    self.glance(gaze, now);
                }
                Ok(Running::Steered)
            }
            Command::Aim(gaze) => self.pose(aimed(gaze, &settings), now),
            Command::Stop => {
                self.base.coast();
                Ok(Running::Base)
            }
            Command::GetJoint(joint) => {
                let states = &self.joints.states;
                let position =
                    states.shown(&joint, self.joints.position(&joint, &settings, now)?, &settings);
                let position =
                    Some(JointUnits::from_si(position, states.slides(&joint, &settings)));
                Ok(Running::Nothing(Ok(Done { position, ..Done::default() })))
            }
            Command::SetJoint(joint, position) => {
                if let Some(mimic) = self.joints.states.mimic(&joint, &settings) {
                    return Err(format!("{joint} follows {}. Move that joint.", mimic.leader));
                }
                let position = position.to_si(self.joints.states.slides(&joint, &settings));
                self.pose([(joint, position)], now)
            }
            Command::Look(gaze) => {
                let axes = gimbal_axes(gaze, &settings)?;
                self.pose(
                    axes.into_iter()
                        .map(|(axis, share)| (axis.joint.clone(), axis.position(share))),
                    now,
                )
            }
            Command::Nudge(Gaze::Center, _) => Err("Nudge left, right, up or down.".into()),
            Command::Nudge(gaze, Radians(angle)) => {
                let targets = gimbal_axes(gaze, &settings)?.into_iter().map(|(axis, share)| {
                    let towards = (axis.positive - axis.negative).signum() * share;
                    Ok((
                        axis.joint.clone(),
                        self.joints.position(&axis.joint, &settings, now)? + towards * angle,
                    ))
                });
                self.pose(targets.collect::<Result<Vec<_>, String>>()?, now)
            }
            Command::Play(name) => self.play(&self.animations.requested(&name, &settings)?, now),
            Command::SetLight(_) if settings.lights_topic.is_none() => {
                Err("This robot has no lights.".into())
            }
            Command::SetLight(color) => {
                self.colors = [(now.robot, parse_color(&color)?)].into();
                Ok(Running::Nothing(Ok(Done::default())))
            }
        }
    }

    /// A head that cannot turn is no reason to stop the base.
    fn glance(&mut self, gaze: DVec2, now: Now) {
        let mut positions = aimed(gaze, &self.settings);
        positions.retain(|joint, _| self.permit(joint, self.lease.mandate, now).is_ok());
        // A walk would be cut short, if its legs share the head's controller.
        if !self.legs.is_walking() {
            drop(self.joints.play(
                &[Keyframe { duration: WISH_DURATION, positions, color: None }],
                &self.settings,
                now,
            ));
        }
    }

    fn pose(
        &mut self,
        positions: impl IntoIterator<Item = (String, f64)>,
        now: Now,
    ) -> Result<Running, String> {
        self.play(
            &[Keyframe { positions: positions.into_iter().collect(), ..Keyframe::default() }],
            now,
        )
    }

    fn play(&mut self, keyframes: &[Keyframe], now: Now) -> Result<Running, String> {
        if self.legs.is_walking() {
            return Err(
                "The robot is walking. Call Movement.stop() before moving its joints.".into()
            );
        }
        let named: BTreeSet<_> =
            keyframes.iter().flat_map(|keyframe| keyframe.positions.keys()).collect();
        self.permit_all(named.into_iter(), now)?;
        let plan = self.joints.play(keyframes, &self.settings, now)?;
        let starts = std::iter::once(Duration::ZERO).chain(plan.times.iter().copied());
        self.colors = (starts.zip(keyframes))
            .filter_map(|(start, keyframe)| Some((now.robot + start, keyframe.color?)))
            .collect();
        Ok(Running::Joints { ends: now.robot + plan.duration(), plan })
    }
}

fn check_numbers(command: &Command) -> Result<(), String> {
    let is_finite = match command {
        Command::Drive(Meters(amount), _)
        | Command::Strafe(Meters(amount), _)
        | Command::Turn(Radians(amount), _)
        | Command::SetJoint(_, JointUnits(amount))
        | Command::Nudge(_, Radians(amount)) => amount.is_finite(),
        Command::Arc { radius, distance, .. } => radius.0.is_normal() && distance.0.is_finite(),
        Command::Steer { velocity, gaze } => {
            velocity.is_finite() && gaze.is_none_or(DVec2::is_finite)
        }
        Command::Aim(gaze) => gaze.is_finite(),
        _ => true,
    };
    if is_finite { Ok(()) } else { Err("That is no distance or angle.".into()) }
}

/// Fails, saying what to do instead, if a base of this kind cannot do that.
fn check_base(command: &Command, kind: BaseKind) -> Result<(), String> {
    let tightest = kind.min_turn_radius();
    let is_too_tight = match command {
        Command::Strafe(..) if kind != BaseKind::Holonomic => {
            return Err("This robot cannot move sideways. Turn, and then drive.".into());
        }
        Command::Arc { .. } if kind == BaseKind::Legs => {
            return Err("This robot cannot walk in a curve. Turn, and then walk.".into());
        }
        Command::Arc { radius, .. } => radius.0.abs() < tightest - 1e-9,
        Command::Turn(..) | Command::Start(Direction::Left | Direction::Right, _) => tightest > 0.0,
        _ => false,
    };
    match is_too_tight {
        true => Err(format!(
            "This robot steers like a car. Use Movement.arcLeft or arcRight, with a radius of at least {:.0} cm.",
            (tightest * 100.0 - 1e-6).ceil()
        )),
        false => Ok(()),
    }
}

/// The gimbal's positions for looking that far to the left and up, or as far as it goes.
fn aimed(gaze: DVec2, settings: &MotionSettings) -> BTreeMap<String, f64> {
    let aim = |(axis, angle): (&Option<GimbalAxis>, f64)| {
        let GimbalAxis { joint, center, positive, negative } = axis.as_ref()?;
        let position = center + (positive - negative).signum() * angle;
        Some((joint.clone(), position.clamp(positive.min(*negative), positive.max(*negative))))
    };
    [(&settings.pan, gaze.x), (&settings.tilt, gaze.y)].into_iter().filter_map(aim).collect()
}

/// The axes that looking towards `gaze` moves, each with its share of the way to its positive end.
fn gimbal_axes(gaze: Gaze, settings: &MotionSettings) -> Result<Vec<(&GimbalAxis, f64)>, String> {
    let (pan, tilt) = match gaze {
        Gaze::Left => (Some(1.0), None),
        Gaze::Right => (Some(-1.0), None),
        Gaze::Up => (None, Some(1.0)),
        Gaze::Down => (None, Some(-1.0)),
        Gaze::Center => (Some(0.0), Some(0.0)),
    };
    let axes: Vec<_> = settings
        .pan
        .as_ref()
        .zip(pan)
        .into_iter()
        .chain(settings.tilt.as_ref().zip(tilt))
        .collect();
    if axes.is_empty() { Err(format!("This robot's camera cannot look {gaze}.")) } else { Ok(axes) }
}
