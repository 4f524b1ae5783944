//! Going to a thing, with a second look on the way; and searching the home for one.

use std::time::Duration;

use glam::DVec2;
use protocol::{
    Answer, Refusal,
    movement::Meters,
    navigation::{Journey, Scrutiny},
};
use script::Sought;
use serde_json::Value;
use tokio::time::timeout;

use super::{finding::Inspected, session::Session};
use crate::robot::{Activity, Robot};

const LONGEST_SEARCH: Duration = Duration::from_secs(600);
/// What has been found wanting from nearby is not gone to again from within these metres of it.
const RULED_OUT: f64 = 0.6;
/// The score of a thing in view that needs no closer look, where none can be had.
const BEYOND_DOUBT: f64 = 0.3;

const NO_FINDER: &str = "Searching the home takes the finder, and there is none. Use Vision.find, \
                         or Navigation.explore and Vision.survey.";
const TOO_LONG: &str = "It was not found in 10 minutes, and the search was broken off. Call \
                        Navigation.search again to go on.";
const NOT_ALL_SEEN: &str = "It was not found, but the robot could not see everywhere.";

/// What has come of a search's leads so far.
#[derive(Default)]
struct Progress {
    tried: Vec<DVec2>,
    /// The first that was plainly seen and could not be gone to, and why.
    unreached: Option<(Value, Refusal)>,
}

impl<R: Robot> Session<'_, R> {
    pub(super) async fn approach(
        &mut self,
        sought: Sought,
        gap: Option<Meters>,
        time_left: Duration,
    ) -> Answer {
        let (mut spot, name) = (sought.spot.clone(), sought.clue.words.clone());
        let has_clue = sought.clue != Default::default() && self.brain.robot.finder().is_there;
        let (mut is_viewpoint, was_recognised) = (sought.is_viewpoint, sought.was_recognised);
        if has_clue {
            match (self.inspect(sought, time_left).await?, name) {
                (Inspected::Seen(better), _) | (Inspected::CannotTell(better), None) => {
                    (spot, is_viewpoint) = (Sought::parse(&better)?.spot, false);
                }
                (Inspected::Missing, Some(name)) if was_recognised => {
                    return Err(format!("From nearer, the robot sees no {name} there.").into());
                }
                (_, name) => {
                    let name = name.unwrap_or("thing".into());
                    self.print(&format!("The robot cannot make out the {name}. Look, to be sure."));
                }
            }
        }
        let spot = spot?;
        let journey =
            if is_viewpoint { Journey::GoTo(spot) } else { Journey::Approach { spot, gap } };
        self.run_journey(journey, time_left).await
    }

    pub(super) async fn search_home(&mut self, words: &str) -> Answer {
        if !self.brain.robot.finder().is_there {
            return Err(NO_FINDER.into());
        }
        let Ok(found) = timeout(LONGEST_SEARCH, self.search_until_found(words)).await else {
            self.hold.give_up();
            return Err(TOO_LONG.into());
        };
        let Some(mut spot) = found? else { return Ok(Value::Null) };
        if self.require_learning().is_ok() {
            self.saw_at(words, &spot).await?;
        }
        // It has had its closer look, as far as one can be had.
        spot.as_object_mut().and_then(|spot| spot.remove("thing"));
        Ok(spot)
    }

    async fn search_until_found(&mut self, words: &str) -> Result<Option<Value>, Refusal> {
        let (mut leads, mut progress) = (self.where_is(words).await?, Progress::default());
        leads.retain(|lead| !lead["x"].is_null());
        let (mut view, mut unseen) = (0, None);
        loop {
            for lead in std::mem::take(&mut leads) {
                if let Some(found) = self.follow_up(words, lead, &mut progress).await? {
                    return Ok(Some(found));
                }
            }
            if self.run_journey(Journey::View(view), LONGEST_SEARCH).await? == true {
                let in_view = self.look_for(words).await?;
                for found in in_view.map_err(|why| unseen = Some(why)).unwrap_or_default() {
                    leads.push(self.describe(words, &found).await?);
                }
                view += 1;
            } else if self.explore(Scrutiny::Usual).await? || self.explore(Scrutiny::Close).await? {
                view = 0;
            } else {
                break;
            }
        }
        let Some((spot, why)) = progress.unreached else {
            return unseen.map_or(Ok(None), |why| Err(format!("{NOT_ALL_SEEN} {why}").into()));
        };
        self.print(&format!("The robot has seen {words} only from afar. {why}"));
        Ok(Some(spot))
    }

    async fn explore(&mut self, scrutiny: Scrutiny) -> Result<bool, Refusal> {
        Ok(self.run_journey(Journey::Explore(scrutiny), LONGEST_SEARCH).await? == true)
    }

    /// A lead that cannot be reached is no reason to give up. Whatever ends the search, ends its next journey too.
    async fn follow_up(
        &mut self,
        words: &str,
        mut lead: Value,
        Progress { tried, unreached }: &mut Progress,
    ) -> Result<Option<Value>, Refusal> {
        // It may be remembered by other words.
        if lead["name"] != words {
            (lead["name"], lead["score"]) = (words.into(), Value::Null);
        }
        let mut sought = Sought::parse(&lead)?;
        sought.clue.is_doubted = true;
        let is_beyond_doubt = sought.clue.thing.is_some()
            && lead["score"].as_f64().is_some_and(|score| score >= BEYOND_DOUBT);
        if let (Ok(spot), false) = (&sought.spot, sought.is_viewpoint) {
            if tried.iter().any(|place| place.distance(spot.position) < RULED_OUT) {
                return Ok(None);
            }
            tried.push(spot.position);
        }
        let why = match self.inspect(sought, LONGEST_SEARCH).await {
            Ok(Inspected::Seen(spot)) if !spot["x"].is_null() => return Ok(Some(spot)),
            // A camera that cannot tilt loses what is low as it comes near.
            Ok(Inspected::CannotTell(spot)) if is_beyond_doubt && !spot["x"].is_null() => {
                return Ok(Some(spot));
            }
            Ok(Inspected::Missing) => "From nearer, it is none.".into(),
            Ok(_) => "It could not be made out and measured.".into(),
            Err(why) if is_beyond_doubt && !lead["x"].is_null() => {
                unreached.get_or_insert((lead, why.clone()));
                why
            }
            Err(why) => why,
        };
        self.brain.robot.report(Activity::Look, &format!("Saw what may be {words}. {why}"));
        Ok(None)
    }
}
