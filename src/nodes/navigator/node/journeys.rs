//! Moves the robot, under the lease of the script that asked. When that ends, `motion` refuses the next step.

mod inspecting;
mod people;

use std::time::Duration;

use glam::DVec2;
use protocol::{
    Answer, Refusal,
    movement::{Command, Done, MAY_NOT_MOVE, Meters, Radians, Speed},
    navigation::{Accomplished, Anchor, Journey, Permit, Scrutiny, Spot, Target},
    requests::{AddToSurvey, DescribeBase, FieldOfView, ListKeepOut, Move},
};

use super::Navigator;
use crate::{
    exploring::Exploring,
    pursuit::{Goal, least_gap},
    steering::{Steering, Step},
    survey::{self, View},
    trip::{Shunting, Trip},
    world::Destination,
};

const TICK: Duration = Duration::from_millis(50);
/// The head is given a new aim this seldom, and only one that differs by these radians.
const GLANCE: (Duration, f64) = (Duration::from_millis(200), 0.03);
/// Radians above level, for things on the floor as well as on tables.
const SURVEY_TILT: f64 = -0.15;
/// A trip that ends this many metres from its spot says so.
const FAR_OFF: f64 = 0.15;
/// That much may be lost in turning to face as a place does.
const TURNING_ROOM: f64 = 0.05;
/// An approach that ends this many metres further from its thing than was asked says so.
const OUT_OF_REACH: f64 = 0.5;
/// The grid is stored after a journey of this many metres.
const WORTH_STORING: f64 = 1.0;
/// For the robot to find itself before it sets out.
const SEEKING: Duration = Duration::from_secs(15);
const NO_LIDAR: &str =
    "This robot has no lidar, so it went straight, blind to what was in the way.";
const HEAD_ONLY: &str =
    "The base may not or cannot turn on the spot, so the survey shows only what the head reaches.";

struct Pilot<'a> {
    navigator: &'a Navigator,
    permit: Permit,
    remarks: Vec<String>,
    /// The journey has been broken off for that.
    asks_to_pass: bool,
}

impl Navigator {
    pub(super) async fn run(
        &self,
        journey: Journey,
        permit: Permit,
    ) -> Result<Accomplished, Refusal> {
        if !permit.mandate.may_travel()
            && !matches!(journey, Journey::LookAt(_) | Journey::Survey | Journey::View(_))
        {
            return Err(MAY_NOT_MOVE.into());
        }
        let (base, keep_out) =
            tokio::try_join!(self.robot.ask(DescribeBase {}), self.robot.ask(ListKeepOut {}))?;
        self.world.lock().base = base;
        self.world.lock().keep_out = keep_out;
        let mut pilot = Pilot { navigator: self, permit, remarks: Vec::new(), asks_to_pass: false };
        let start = self.world.lock().pose().unwrap_or_default().position;
        let value = pilot.run(journey).await;
        // It may be switched off as soon as it is there, and must then know the room.
        let end = self.world.lock().pose().unwrap_or_default();
        if start.distance(end.position) > WORTH_STORING {
            self.store_floors_at(end).await;
        }
        let value = value?;
        Ok(Accomplished { value, remarks: pilot.remarks, asks_to_pass: pilot.asks_to_pass })
    }

    /// Gives the robot time to find itself on the sheet that `place` is on.
    pub(super) async fn seek(&self, place: &Anchor) {
        let (clock, until) = (&self.node.clock, self.node.clock.elapsed() + SEEKING);
        let settled = async || {
            while self.world.lock().is_seeking() && clock.elapsed() < until {
                clock.sleep(TICK).await;
            }
        };
        settled().await;
        self.world.lock().seek(place);
        settled().await;
    }
}

impl Pilot<'_> {
    async fn run(&mut self, journey: Journey) -> Answer {
        match journey {
            Journey::Face(target) => self.face(target).await?,
            Journey::LookAt(target) => self.look_at(target).await?,
            Journey::Approach { spot, gap } => self.approach(spot, gap).await?,
            Journey::Inspect { spot, clue } => return self.inspect(spot, clue).await,
            Journey::GoTo(spot) => {
                let destination = self.navigator.world.lock().destination(&spot);
                self.go_to(destination, spot.heading.is_some()).await?
            }
            Journey::Return(place) => self.go_to(Destination::Stored(place), true).await?,
            Journey::Explore(scrutiny) => return Ok(self.explore(scrutiny).await?.into()),
            Journey::Follow { duration, gap, whom } => self.follow(duration, gap, whom).await?,
            Journey::Survey => self.survey().await?,
            Journey::View(index) => return Ok(self.view(index).await?.into()),
        }
        Ok(serde_json::Value::Null)
    }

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
            self.remarks.push(format!(
                "The head stopped {short:.0} degrees short of it. Movement.face would turn the \
                 rest."
            ));
        }
        self.aim(gaze).await
    }

    async fn face(&mut self, target: Target) -> Result<(), Refusal> {
        let gaze = self.navigator.world.lock().gaze_at(&target)?;
        self.turn_and_aim(gaze).await
    }

    async fn turn_and_aim(&mut self, gaze: DVec2) -> Result<(), Refusal> {
        let (heading, kind) = {
            let world = self.navigator.world.lock();
            (world.pose()?.yaw, world.base.kind)
        };
        match kind.min_turn_radius() {
            0.0 => self.command(Command::Turn(Radians(gaze.x), None)).await.map(drop)?,
            _ => self.steer(&mut Shunting::new(heading + gaze.x, self.now())).await?,
        }
        self.aim(gaze.with_x(0.0)).await
    }

    async fn approach(&mut self, spot: Spot, gap: Option<Meters>) -> Result<(), Refusal> {
        let gap = self.gap(gap, self.navigator.settings.borrow().approach_gap);
        let destination = self.navigator.world.lock().destination(&spot);
        self.travel(&destination, Goal::Beside(gap), spot.height).await?;
        if self.asks_to_pass {
            return Ok(());
        }
        let height = spot.height.unwrap_or(self.navigator.world.lock().eye_height / 2.0);
        self.face(Target::Spot(Spot { height: Some(height), ..spot.clone() })).await?;
        let off = self.distance_to(&spot)?;
        if off > gap + OUT_OF_REACH {
            self.remarks.push(format!(
                "Stopped {:.0} cm from it, at the edge of the furniture that is there.",
                off * 100.0
            ));
        }
        Ok(())
    }

    /// From the robot's edge.
    fn distance_to(&self, spot: &Spot) -> Result<f64, Refusal> {
        let world = self.navigator.world.lock();
        Ok(world.base.footprint.distance_to(world.way_to(&world.destination(spot))?.position))
    }

    async fn go_to(&mut self, destination: Destination, has_heading: bool) -> Result<(), Refusal> {
        let world = &self.navigator.world;
        self.travel(&destination, Goal::On, None).await?;
        if self.asks_to_pass {
            return Ok(());
        }
        if has_heading {
            let bearing = world.lock().way_to(&destination)?.yaw;
            self.face(Target::Bearing(Radians(bearing))).await?;
        }
        if let Destination::Stored(place) = &destination {
            let reach = Goal::tolerance(&world.lock()) + TURNING_ROOM;
            world.lock().confirm(place, reach)?;
        }
        let off = world.lock().way_to(&destination)?.position.length();
        if off > FAR_OFF {
            self.remarks.push(format!(
                "Stopped {:.0} cm from the spot, to keep clear of what is beside it.",
                off * 100.0
            ));
        }
        Ok(())
    }

    /// False when there is nowhere left.
    async fn explore(&mut self, scrutiny: Scrutiny) -> Result<bool, Refusal> {
        self.navigator.world.lock().search.scrutiny = scrutiny;
        // A script that runs out of time gets no look at all.
        let halfway = self.now() + self.permit.time_left / 2;
        let mut exploring =
            Exploring::new(&mut self.navigator.world.lock(), self.permit.request, halfway)?;
        self.steer(&mut exploring).await?;
        Ok(exploring.has_arrived)
    }

    async fn travel(
        &mut self,
        destination: &Destination,
        goal: Goal,
        height: Option<f64>,
    ) -> Result<(), Refusal> {
        let (Destination::Spot(anchor) | Destination::Stored(anchor)) = destination;
        if anchor.is_fleeting() || matches!(destination, Destination::Stored(_)) {
            self.navigator.seek(anchor).await;
        }
        let (world, now) = (&self.navigator.world, self.now());
        let mut trip = Trip::new(&mut world.lock(), destination.clone(), goal, height, now)?;
        if !world.lock().sees_obstacles() {
            self.remarks.push(NO_LIDAR.into());
        }
        self.steer(&mut trip).await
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
            self.remarks.push(HEAD_ONLY.into());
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

    async fn steer(&mut self, steering: &mut impl Steering) -> Result<(), Refusal> {
        let Navigator { world, display, node, .. } = self.navigator;
        let (mut refusal, mut aimed) = (None::<String>, None::<(Duration, DVec2)>);
        let steps = async {
            loop {
                let now = self.now();
                if self.permit.may_ask_to_pass && steering.would_ask_to_pass(now) {
                    self.asks_to_pass = true;
                    return Ok(());
                }
                let Some(Step { velocity, gaze }) =
                    steering.step(&mut world.lock(), refusal.as_deref(), now)?
                else {
                    return Ok(());
                };
                let gaze = Some(gaze).filter(|gaze| {
                    aimed.is_none_or(|(at, last)| {
                        now >= at + GLANCE.0 && last.distance(*gaze) > GLANCE.1
                    })
                });
                aimed = gaze.map(|gaze| (now, gaze)).or(aimed);
                let gaze = gaze.filter(|_| self.has_gimbal());
                let done = self.command(Command::Steer { velocity, gaze }).await?;
                refusal = Some(done.remark).filter(|remark| !remark.is_empty());
                display.show_way(&steering.way(), world);
                node.clock.sleep(TICK).await;
            }
        };
        let ended = steps.await.map_err(|reason| steering.explain(&world.lock(), reason));
        display.show_way(&[], world);
        ended.and(self.command(Command::Stop).await.map(drop))
    }
}
