//! A second look at a thing, from nearer.

use protocol::{
    Answer, Refusal,
    navigation::{Spot, Target},
    requests::LookAgain,
    sight::{Clue, SecondLook, Sighted},
};
use serde_json::Value;

use super::Pilot;
use crate::{
    pursuit::Goal,
    trip::{Outing, Trip},
    vantage::{self, Vantage},
    world::JUMPED,
};

const LOOKS: usize = 4;
/// The metres between the robot and a thing at which most things show whole, and well enough.
const GOOD_LOOK: f64 = 1.2;
/// It does not set out to come less than this nearer.
const WORTH_A_TRIP: f64 = 0.6;
/// A thing is not where it was measured to be if a line of sight to it misses that by these metres.
const OFF_THE_LINE: f64 = 0.25;

const NO_VANTAGE: &str = "The robot cannot tell how far that is, and has no room to look at it \
                          from another side.";

impl Pilot<'_> {
    pub(super) async fn inspect(&mut self, mut spot: Option<Spot>, mut clue: Clue) -> Answer {
        let world = &self.navigator.world;
        let mut best = clue.thing.and_then(|thing| world.lock().sighted(thing));
        let (mut is_seen, mut has_gone_round, mut doubted) = (false, false, None);
        for _ in 0..LOOKS {
            let (target, reach) = match (&spot, &best) {
                (Some(spot), _) => self.come_near(spot).await.map(|()| (spot.clone(), 0.0))?,
                (None, Some(unranged)) => match self.step_aside(unranged).await? {
                    Some(vantage) => vantage,
                    None if doubted.is_some() => break,
                    None => return Err(NO_VANTAGE.into()),
                },
                (None, None) => return Err(JUMPED.into()),
            };
            if self.asks_to_pass {
                return Ok(Value::Null);
            }
            self.face_with_its_floor(&target).await?;
            let point = match &best {
                Some(unranged) if spot.is_none() => unranged.point(),
                _ => world.lock().pin(Target::Spot(target))?.1,
            };
            let look = LookAgain { clue: clue.clone(), point, is_a_guess: spot.is_none() };
            let again = match self.navigator.robot.ask(look).await? {
                SecondLook::Seen(again) => again,
                SecondLook::Missing if doubted.is_none() => {
                    let is_hidden = |spot: &&Spot| world.lock().is_in_sight(spot) != Ok(true);
                    match spot.as_ref().filter(is_hidden) {
                        Some(spot) if !std::mem::replace(&mut has_gone_round, true) => {
                            self.come_in_sight(spot).await?;
                            continue;
                        }
                        // The grid cannot tell a counter that it stood on from a wall that hides it.
                        Some(_) if best.is_none() => break,
                        _ => return Ok(Value::Null),
                    }
                }
                _ if spot.is_none() => {
                    best.iter_mut().for_each(|unranged| unranged.nearest = reach);
                    continue;
                }
                _ => break,
            };
            is_seen = true;
            if let Some(first) = best.as_ref().filter(|_| again.found.is_ok()) {
                world.lock().forget_outline(first);
            }
            world.lock().note_thing(&again);
            if again.found.is_err() && spot.is_some() {
                doubted = Some((best.take(), spot.take(), point));
            }
            doubted.take_if(|(.., first)| again.passes_by(*first) > OFF_THE_LINE);
            spot = again.found.is_ok().then(|| world.lock().spot_at(again.point()));
            (clue.thing, best) = (again.thing, Some(again));
            if spot.as_ref().map(|spot| self.is_near(spot)).transpose()? == Some(true) {
                break;
            }
        }
        // For want of a better measure, the first stands if no look has spoken against it.
        let (best, spot) = match doubted {
            Some((first, its_spot, _)) if spot.is_none() => (first, its_spot),
            _ => (best, spot),
        };
        let mut world = world.lock();
        let mut described = match (best, spot) {
            (Some(best), spot) if best.found.is_ok() == spot.is_some() => {
                world.describe_sighted(best)
            }
            (_, spot) => {
                let (_, point) = world.pin(Target::Spot(spot.ok_or(JUMPED)?))?;
                world.describe_point(point)
            }
        }?;
        described["isSeen"] = is_seen.into();
        Ok(described)
    }

    async fn face_with_its_floor(&mut self, spot: &Spot) -> Result<(), Refusal> {
        let gaze = {
            let world = self.navigator.world.lock();
            let point = world.find(&world.destination(spot))?.position;
            world.gaze_under(world.pose()?, point, spot.height.unwrap_or(world.eye_height))
        };
        self.turn_and_aim(gaze).await
    }

    fn is_near(&self, spot: &Spot) -> Result<bool, Refusal> {
        Ok(self.distance_to(spot)? < GOOD_LOOK + WORTH_A_TRIP)
    }

    async fn come_near(&mut self, spot: &Spot) -> Result<(), Refusal> {
        if self.is_near(spot) == Ok(true) {
            return Ok(());
        }
        self.come_in_sight(spot).await
    }

    async fn come_in_sight(&mut self, spot: &Spot) -> Result<(), Refusal> {
        let destination = self.navigator.world.lock().destination(spot);
        self.travel(&destination, Goal::Beside(GOOD_LOOK), spot.height).await
    }

    /// To where the line to a thing shows from the side. Returns what to face there, and how much of the line shows.
    async fn step_aside(&mut self, thing: &Sighted) -> Result<Option<(Spot, f64)>, Refusal> {
        let (trip, facing, reach) = {
            let (mut world, way) = (self.navigator.world.lock(), thing.direction.truncate());
            world.refresh_grid();
            let vantage = vantage::choose(
                &world,
                thing.from.truncate(),
                way.normalize_or_zero(),
                thing.nearest,
            );
            let Some(Vantage { position, facing, reach }) = vantage else { return Ok(None) };
            let destination = world.destination(&world.spot_at(position.extend(0.0)));
            let trip = Trip::new(&mut world, destination, Goal::About, None, self.now());
            (trip, world.spot_at(facing.extend(thing.point().z)), reach)
        };
        let Ok(trip) = trip else { return Ok(None) };
        self.steer(&mut Outing(trip)).await.map(|()| Some((facing, reach)))
    }
}
