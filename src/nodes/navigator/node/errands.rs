//! Moves the robot, under the lease of the script that asked. When that ends, `motion` refuses the next step.

use std::time::Duration;

use glam::{DVec2, DVec3};
use protocol::{
    Refusal,
    movement::{Command, Done, MAY_NOT_MOVE, Meters, Radians, Speed},
    navigation::{Accomplished, Errand, Permit, Spot, Target},
    requests::{AddToSurvey, DescribeBase, FieldOfView, ListKeepOut, Move},
};

use super::Navigator;
use crate::{
    following::Following,
    journey::{Journey, Step},
    search::SECOND_THOUGHTS,
    survey::{self, View},
    trip::{Goal, Shunting, Trip, least_gap},
};

const TICK: Duration = Duration::from_millis(50);
/// The head is given a new aim this seldom, and only one that differs by these radians.
const GLANCE: (Duration, f64) = (Duration::from_millis(200), 0.03);
/// Left of a script's time after following, so that it can end well.
const WRAPPING_UP: Duration = Duration::from_secs(3);
/// Radians above level: for things on the floor as well as on tables, and for the face of someone who is near.
const SURVEY_TILT: f64 = -0.15;
const FACE_TILT: f64 = 0.4;
/// An exploration fails when this many places in a row cannot be reached.
const TRIES: usize = 3;
/// A trip that ends this many metres from its spot says so.
const FAR_OFF: f64 = 0.4;
const NO_LIDAR: &str =
    "This robot has no lidar, so it went straight, blind to what was in the way.";

struct Pilot<'a> {
    navigator: &'a Navigator,
    permit: Permit,
    remarks: Vec<String>,
}

impl Navigator {
    pub(super) async fn run(
        &self,
        errand: Errand,
        permit: Permit,
    ) -> Result<Accomplished, Refusal> {
        if !permit.mandate.may_travel()
            && !matches!(errand, Errand::LookAt(_) | Errand::Survey | Errand::View(_))
        {
            return Err(MAY_NOT_MOVE.into());
        }
        let (base, keep_out) =
            tokio::try_join!(self.robot.ask(DescribeBase {}), self.robot.ask(ListKeepOut {}))?;
        self.world.lock().base = base;
        self.world.lock().keep_out = keep_out;
        let mut pilot = Pilot { navigator: self, permit, remarks: Vec::new() };
        let mut value = serde_json::Value::Null;
        match errand {
            Errand::Face(target) => pilot.face(target).await?,
            Errand::LookAt(target) => pilot.look_at(target).await?,
            Errand::Approach { spot, gap } => pilot.approach(spot, gap).await?,
            Errand::GoTo(spot) => pilot.go_to(spot).await?,
            Errand::Return(anchor) => {
                let spot = self.world.lock().find(&anchor)?;
                pilot.go_to(spot).await?;
            }
            Errand::Explore => value = pilot.explore().await?.into(),
            Errand::Follow { duration, gap } => pilot.follow(duration, gap).await?,
            Errand::Survey => pilot.survey().await?,
            Errand::View(index) => value = pilot.view(index).await?.into(),
        }
        Ok(Accomplished { value, remarks: pilot.remarks })
    }
}

impl Pilot<'_> {
    fn now(&self) -> Duration {
        self.navigator.node.clock.elapsed()
    }

    fn has_gimbal(&self) -> bool {
        self.navigator.robot.body.get().is_some_and(|body| body.has_gimbal)
    }

    async fn command(&self, command: Command) -> Result<Done, Refusal> {
        let robot = &self.navigator.robot;
        Ok(robot.ask_while(&robot.body, Move { lease: self.permit.lease, command }).await?)
    }

    async fn aim(&self, gaze: DVec2) -> Result<(), Refusal> {
        if self.has_gimbal() { self.command(Command::Aim(gaze)).await.map(drop) } else { Ok(()) }
    }

    async fn look_at(&mut self, target: Target) -> Result<(), Refusal> {
        if !self.has_gimbal() {
            return Err("This robot's camera cannot turn. Use Movement.face.".into());
        }
        let (gaze, (right, left)) = {
            let world = self.navigator.world.lock();
            (world.gaze_at(&target)?, world.base.pan_reach)
        };
        let short = (gaze.x - gaze.x.clamp(right, left)).abs().to_degrees();
        if short > 5.0 {
            self.remarks.push(format!("The head stopped {short:.0} degrees short of it. Movement.face would turn the rest."));
        }
        self.aim(gaze).await
    }

    async fn face(&self, target: Target) -> Result<(), Refusal> {
        let (gaze, heading, kind) = {
            let world = self.navigator.world.lock();
            (world.gaze_at(&target)?, world.pose()?.yaw, world.base.kind)
        };
        match kind.min_turn_radius() {
            0.0 => self.command(Command::Turn(Radians(gaze.x), None)).await.map(drop)?,
            _ => self.steer(Shunting::new(heading + gaze.x, self.now())).await?,
        }
        self.aim(gaze.with_x(0.0)).await
    }

    async fn approach(&mut self, spot: Spot, gap: Option<Meters>) -> Result<(), Refusal> {
        let gap = self.gap(gap, self.navigator.settings.borrow().approach_gap);
        self.travel(&spot, Goal::Beside(gap)).await?;
        let height = spot.height.unwrap_or(self.navigator.world.lock().eye_height / 2.0);
        self.face(Target::Spot(Spot { height: Some(height), ..spot })).await
    }

    async fn go_to(&mut self, spot: Spot) -> Result<(), Refusal> {
        let heading = self.navigator.world.lock().refresh(&spot)?.heading;
        self.travel(&spot, Goal::On).await?;
        let off = {
            let world = self.navigator.world.lock();
            world.to_fixed().sees(world.refresh(&spot)?.position).distance(world.pose()?.position)
        };
        if off > FAR_OFF {
            self.remarks.push(format!(
                "Stopped {:.0} cm from the spot, since there is no room on it.",
                off * 100.0
            ));
        }
        match heading {
            Some(heading) => {
                self.face(Target::Direction { heading: Radians(heading), elevation: Radians(0.0) })
                    .await
            }
            None => Ok(()),
        }
    }

    /// False when there is nowhere left.
    async fn explore(&mut self) -> Result<bool, Refusal> {
        // A script that runs out of time gets no look at all.
        let (halfway, mut failure) = (self.now() + self.permit.time_left / 2, Refusal::from(""));
        for _ in 0..TRIES {
            let Some(mut vantage) = self.next_vantage()? else { return Ok(false) };
            let mut arrived = self.travel_to_vantage(vantage).await;
            for _ in 0..SECOND_THOUGHTS {
                if arrived.is_ok()
                    && self.now() < halfway
                    && let Some(better) = self.better_vantage()?
                {
                    (vantage, arrived) = (better, self.travel_to_vantage(better).await);
                } else {
                    break;
                }
            }
            // This fails if it was the lease that ended the trip, and the place is then still to be seen.
            self.command(Command::Stop).await?;
            self.navigator.world.lock().search.note_visit(vantage, self.navigator.node.clock.now());
            match arrived {
                Ok(()) => return Ok(true),
                Err(refusal) => failure = refusal,
            }
        }
        Err(failure)
    }

    async fn travel_to_vantage(&mut self, vantage: DVec2) -> Result<(), Refusal> {
        let position = self.navigator.world.lock().to_fixed().places(vantage);
        self.travel(&Spot { position, ..Spot::default() }, Goal::On).await
    }

    fn better_vantage(&self) -> Result<Option<DVec2>, Refusal> {
        let world = self.navigator.world.lock();
        Ok(world.search.better_vantage(&world, world.pose()?.position))
    }

    /// In the odometry's frame.
    fn next_vantage(&self) -> Result<Option<DVec2>, Refusal> {
        let (world, now) = (&mut *self.navigator.world.lock(), self.navigator.node.clock.now());
        if !world.has_lidar() {
            return Err(
                "Exploring takes a lidar, and there is none. Use Vision.survey, and point.".into(),
            );
        }
        world.map_latest_scan();
        world.map_keep_out();
        world.search.resume(self.permit.request, now);
        let vantage = world.search.next_vantage(world, world.pose()?.position);
        if vantage.is_none() {
            world.search.end(self.permit.request, now);
        }
        Ok(vantage)
    }

    async fn travel(&mut self, spot: &Spot, goal: Goal) -> Result<(), Refusal> {
        let spot = self.navigator.world.lock().refresh(spot)?;
        let trip = Trip::new(&mut self.navigator.world.lock(), spot, goal, self.now())?;
        if !self.navigator.world.lock().has_lidar() {
            self.remarks.push(NO_LIDAR.into());
        }
        self.steer(trip).await
    }

    async fn follow(
        &mut self,
        duration: Option<Duration>,
        gap: Option<Meters>,
    ) -> Result<(), Refusal> {
        let deadline = self.now() + self.permit.time_left.saturating_sub(WRAPPING_UP);
        let gap = self.gap(gap, self.navigator.settings.borrow().follow_gap);
        let (person, now) = (self.find_person().await?, self.now());
        let allowed = deadline.saturating_sub(now);
        let following = Following::new(
            &self.navigator.world.lock(),
            person,
            gap,
            allowed.min(duration.unwrap_or(allowed)),
            now,
        )?;
        self.steer(following).await?;
        if duration.is_none_or(|duration| duration > allowed) {
            self.remarks.push(format!(
                "Followed for {} s, which is all the time that a script has.",
                allowed.as_secs()
            ));
        }
        Ok(())
    }

    async fn find_person(&self) -> Result<DVec3, Refusal> {
        for tilt in [None, Some(FACE_TILT), Some(0.0)] {
            if let Some(tilt) = tilt {
                self.aim(DVec2::Y * tilt).await?;
            }
            if let Some((person, _)) =
                self.navigator.people().await?.into_iter().find_map(|person| person.found.ok())
            {
                return Ok(person);
            }
        }
        Err("Nobody is in view to follow. Ask them to stand a step or two in front of the robot, facing it, and try again.".into())
    }

    fn can_turn(&self) -> bool {
        let world = self.navigator.world.lock();
        world.has_base
            && self.permit.mandate.may_travel()
            && world.base.kind.min_turn_radius() == 0.0
    }

    async fn views(&self, uses_head: bool) -> Result<Vec<View>, Refusal> {
        let field_of_view = self.navigator.robot.ask(FieldOfView {}).await?;
        let pan_reach = if uses_head && self.has_gimbal() {
            self.navigator.world.lock().base.pan_reach
        } else {
            (0.0, 0.0)
        };
        Ok(survey::views(field_of_view, pan_reach, self.can_turn()))
    }

    async fn turn_to(&self, view: &View) -> Result<(), Refusal> {
        if view.turn != 0.0 {
            let speed = Speed::new(self.navigator.world.lock().base.calibration.full_speed);
            self.command(Command::Turn(Radians(view.turn), speed)).await?;
        }
        self.aim(DVec2::new(view.pan, SURVEY_TILT)).await
    }

    /// With the base where it can, so that the first view is the one ahead.
    async fn view(&self, index: usize) -> Result<bool, Refusal> {
        match self.views(!self.can_turn()).await?.get(index) {
            Some(view) => self.turn_to(view).await.map(|()| true),
            None => self.aim(DVec2::ZERO).await.map(|()| false),
        }
    }

    async fn survey(&mut self) -> Result<(), Refusal> {
        for (index, view) in self.views(true).await?.iter().enumerate() {
            self.turn_to(view).await?;
            self.navigator.robot.ask(AddToSurvey { is_first: index == 0 }).await?;
        }
        if !self.can_turn() {
            self.remarks.push("The base may not or cannot turn on the spot, so the survey shows only what the head reaches.".into());
        }
        self.aim(DVec2::ZERO).await
    }

    fn gap(&mut self, asked: Option<Meters>, usual: f64) -> f64 {
        let least = least_gap(&self.navigator.world.lock());
        if asked.is_some_and(|Meters(gap)| gap < least - 0.005) {
            self.remarks
                .push(format!("The robot keeps at least {:.0} cm from things.", least * 100.0));
        }
        asked.map_or(usual, |Meters(gap)| gap).max(least)
    }

    async fn steer(&self, mut journey: impl Journey) -> Result<(), Refusal> {
        let Navigator { world, display, node, .. } = self.navigator;
        let (mut refusal, mut aimed) = (None::<String>, None::<(Duration, DVec2)>);
        world.lock().is_travelling = true;
        let steps = async {
            loop {
                let now = self.now();
                let Some(Step { velocity, gaze }) =
                    journey.step(&mut world.lock(), refusal.as_deref(), now)?
                else {
                    return Ok(());
                };
                let gaze = Some(gaze).filter(|gaze| {
                    aimed.is_none_or(|(at, last)| {
                        now >= at + GLANCE.0 && last.distance(*gaze) > GLANCE.1
                    })
                });
                aimed = gaze.map(|gaze| (now, gaze)).or(aimed);
                let done = self
                    .command(Command::Steer { velocity, gaze: gaze.filter(|_| self.has_gimbal()) })
                    .await?;
                refusal = Some(done.remark).filter(|remark| !remark.is_empty());
                display.show_way(journey.way(), world);
                node.clock.sleep(TICK).await;
            }
        };
        let ended = steps.await.map_err(|reason| journey.explain(&world.lock(), reason));
        world.lock().is_travelling = false;
        display.show_way(&[], world);
        ended.and(self.command(Command::Stop).await.map(drop))
    }
}
