//! A script's calls that take the robot somewhere.

use std::time::Duration;

use glam::DVec2;
use protocol::{
    Answer, Refusal,
    commands::BridgeCall,
    movement::Command,
    navigation::{Accomplished, Anchor, Journey, Permit, Spot, Target},
    requests::{ConfirmArrival, FindOnMap, Glance, Pin, Run, Unanswered},
    sight::Epoch,
};
use script::Destination;

use super::session::Session;
use crate::{noticing, robot::Robot};

/// In radians, to the left and up.
const AT_ITS_FEET: DVec2 = DVec2::new(0.0, -0.55);

impl<R: Robot> Session<'_, R> {
    pub(super) fn has_nav2(&self) -> bool {
        self.brain.robot.bridge().state.can_navigate
    }

    pub(super) fn is_navigator_on_map(&self) -> bool {
        self.brain.robot.navigator().is_some_and(|state| state.is_on_map)
    }

    pub(super) async fn run_journey(&mut self, journey: Journey, time_left: Duration) -> Answer {
        let (mandate, lease) = (self.mandate()?, self.hold.take().await?);
        let request = self.brain.state().requests;
        let mut permit = Permit { lease, mandate, time_left, request, may_ask_to_pass: true };
        if self.moving_since.is_some() && !matches!(journey, Journey::LookAt(_)) {
            self.command(Command::Stop).await?;
        }
        if matches!(
            journey,
            Journey::Approach { .. } | Journey::Inspect { .. } | Journey::Explore(_)
        ) {
            self.look_down().await;
            // So as to go round the low things and the tables that it has just seen.
            noticing::hurry(self.brain).await;
        }
        loop {
            let run = Run { journey: journey.clone(), permit };
            let accomplished = self.brain.robot.ask_navigator(run).await;
            // One that was only frozen must not steer again when it wakes.
            if matches!(accomplished, Err(Unanswered::Silence(_))) {
                self.hold.give_up();
            }
            let Accomplished { value, remarks, asks_to_pass } = accomplished?;
            if !(asks_to_pass && std::mem::take(&mut permit.may_ask_to_pass)) {
                remarks.iter().for_each(|remark| self.print(remark));
                return Ok(value);
            }
            self.say(&self.brain.settings().phrases.excuse_me, false).await?;
        }
    }

    /// Once for a script, since what lies just ahead is under the view. If it fails, so will the journey.
    async fn look_down(&mut self) {
        let robot = &self.brain.robot;
        if !std::mem::replace(&mut self.has_looked_down, true)
            && robot.finder().is_there
            && robot.body().is_some_and(|body| body.has_base && body.has_gimbal)
            && self.command(Command::Aim(AT_ITS_FEET)).await.is_ok()
        {
            let _ = robot.ask(Glance {}).await;
        }
    }

    /// A robot that is stuck or lost on a job may have nobody there to help it.
    pub(super) async fn travel(&mut self, destination: Destination, time_left: Duration) -> Answer {
        let place = match &destination {
            Destination::Place(name) if self.rights.is_unasked() => Some(name.clone()),
            _ => None,
        };
        let travelled = self.go_to(destination, time_left).await;
        if let (Some(place), Err(why), true) = (place, &travelled, self.rights.reach.may_travel()) {
            self.brain.notify_of_fault(&format!("The robot could not get to {place}. {why}")).await;
        }
        travelled
    }

    /// By Nav2 where that is allowed and there is a map, and else by `navigator`.
    async fn go_to(&mut self, destination: Destination, time_left: Duration) -> Answer {
        let robot = &self.brain.robot;
        let (anchor, journey) = match destination {
            Destination::Place(name) => {
                let anchor = self.place(name).await?;
                (Some(anchor.clone()), Journey::Return(anchor))
            }
            Destination::Spot(spot) if self.has_nav2() => {
                (Some(self.anchor(spot.clone()).await?), Journey::GoTo(spot))
            }
            Destination::Spot(spot) => (None, Journey::GoTo(spot)),
        };
        match anchor.filter(|_| self.has_nav2()) {
            // The map may be another than the one that the place was stored on, or have the robot wrong.
            Some(place) if self.is_navigator_on_map() => {
                let goal = robot.ask_navigator(FindOnMap { place: place.clone() }).await?;
                let answer = self.call_bridge(BridgeCall::GoTo(goal)).await?;
                if matches!(journey, Journey::Return(_)) {
                    let confirmed = robot.ask_navigator(ConfirmArrival { place }).await;
                    confirmed
                        .map_err(|why| format!("Nav2 has ended the trip, but wrongly. {why}"))?;
                }
                Ok(answer)
            }
            Some(place) if !place.is_fleeting() => self.call_bridge(BridgeCall::GoTo(place)).await,
            _ => self.run_journey(journey, time_left).await,
        }
    }

    /// With no word from `navigator`, the spot is taken to be in Nav2's map.
    pub(super) async fn anchor(&self, spot: Spot) -> Result<Anchor, Refusal> {
        let is_fleeting = spot.frame.as_deref().and_then(Epoch::of_frame).is_some();
        if !is_fleeting && !self.brain.robot.navigator().is_some_and(|state| state.knows_pose) {
            return Ok(Anchor {
                frame: spot.frame.unwrap_or_default(),
                x: spot.position.x,
                y: spot.position.y,
                yaw: spot.heading.unwrap_or(0.0),
            });
        }
        Ok(self
            .brain
            .robot
            .ask_navigator(Pin { target: Target::Spot(spot), wants_crop: false })
            .await?
            .whereabouts
            .anchor)
    }
}
