//! Finding a thing by its name: in view, all round, and again from nearby.

use std::time::Duration;

use anyhow::Result;
use glam::DVec2;
use language::mentions;
use memory::head_noun;
use model::{FailureKind, Meter};
use protocol::{
    Answer, Refusal,
    navigation::{Journey, Question},
    requests::{Ask, DescribeSighted, FindThing, Range},
    sight::{Detected, Finds, Meant, Point, Sighted, Snapshot},
};
use script::Sought;
use serde_json::Value;

use super::{session::Session, sightings::rounded, speaking::check_budget};
use crate::{
    prompt::{self, Pointing},
    reply::without_reasoning,
    robot::{Activity, Robot},
};

const BLIND: &str = "That thing has not been seen, and the robot has no finder, and no model that \
    can point. If you can see it in a picture, point at it with Vision.locate.";
const TOO_DARK: &str = "It is too dark for the robot to see whether that is there.";
/// How far off a remembered thing is checked: any, and one that the finder would know. It need not drive for that.
const JUST_AHEAD_CM: (f64, f64) = (100.0, 175.0);
const JUST_AHEAD_DEGREES: f64 = 30.0;
const MAX_BOXES: usize = 10;

pub enum Found {
    Detected(Detected),
    /// By the model.
    Pointed(Sighted),
}

/// What a closer look has shown, with the best spot that there is.
pub enum Inspected {
    Seen(Value),
    CannotTell(Value),
    Missing,
}

/// The likeliest first, or why the robot cannot look.
pub type InView = Result<Vec<Found>, Refusal>;

impl<R: Robot> Session<'_, R> {
    pub(super) async fn find(&mut self, words: &str, time_left: Duration) -> Answer {
        let (mut index, mut remembered) = (0, None);
        while self.run_journey(Journey::View(index), time_left).await? == true {
            match self.look_for(words).await? {
                Err(blind) => return self.recollect(words).await?.ok_or(blind),
                Ok(found) if found.is_empty() => {}
                Ok(mut found) => return self.take(words, found.swap_remove(0)).await,
            }
            if index == 0 {
                remembered = self.recollect(words).await?;
                if let Some(spot) = &remembered
                    && !self.is_just_ahead(spot).await?
                {
                    return Ok(remembered.into());
                }
                // So near, it may be under the view.
                if let Some(spot) = remembered.as_ref().filter(|spot| spot["score"].is_number()) {
                    match self.inspect(Sought::parse(spot)?, time_left).await {
                        Ok(Inspected::Seen(_)) => return Ok(remembered.into()),
                        Ok(Inspected::Missing) => remembered = None,
                        Ok(Inspected::CannotTell(_)) | Err(_) => {}
                    }
                }
            }
            index += 1;
        }
        Ok(remembered.into())
    }

    /// A thing that is remembered there, and is not seen, has probably been moved.
    async fn is_just_ahead(&self, spot: &Value) -> Result<bool, Refusal> {
        let is_within =
            |field: &str, most: f64| spot[field].as_f64().is_some_and(|value| value.abs() < most);
        let question = Question::IsInSight(Sought::parse(spot)?.spot?);
        let reach = if spot["score"].is_number() { JUST_AHEAD_CM.1 } else { JUST_AHEAD_CM.0 };
        Ok(is_within("distance", reach)
            && is_within("bearing", JUST_AHEAD_DEGREES)
            && self.brain.robot.ask_navigator(Ask { question }).await? == true)
    }

    pub(super) async fn find_all(&self, words: &str) -> Answer {
        let mut spots = Vec::new();
        // The likeliest is stored last, so that it is recalled first and no worse one replaces it.
        for found in self.look_for(words).await??.into_iter().rev() {
            spots.insert(0, self.take(words, found).await?);
        }
        Ok(spots.into())
    }

    /// What is missing is forgotten, if the finder would have known it.
    pub(super) async fn inspect(
        &mut self,
        sought: Sought,
        time_left: Duration,
    ) -> Result<Inspected, Refusal> {
        let (mut spot, mut clue) = (sought.spot.clone().ok(), sought.clue.clone());
        if let Some(viewpoint) = spot.take_if(|_| sought.is_viewpoint) {
            self.run_journey(Journey::GoTo(viewpoint), time_left).await?;
            self.run_journey(Journey::View(0), time_left).await?;
            let words = clue.words.as_deref().unwrap_or_default();
            let Some(found) = self.look_for(words).await??.into_iter().next() else {
                return self.miss(sought).await.map(|()| Inspected::Missing);
            };
            let found = Sought::parse(&self.describe(words, &found).await?)?;
            (spot, clue.thing) = (found.spot.ok(), found.clue.thing);
        }
        let mut better = self.run_journey(Journey::Inspect { spot, clue }, time_left).await?;
        match better.as_object_mut().and_then(|spot| spot.remove("isSeen")) {
            None => self.miss(sought).await.map(|()| Inspected::Missing),
            Some(Value::Bool(true)) => Ok(Inspected::Seen(better)),
            Some(_) => Ok(Inspected::CannotTell(better)),
        }
    }

    pub(super) async fn look_for(&self, words: &str) -> Result<InView, Refusal> {
        let (brain, pointing) = (self.brain, Pointing::of(self.brain));
        Ok(match brain.robot.ask(FindThing { words: words.into() }).await? {
            Finds::Detected(found) => Ok(found.into_iter().map(Found::Detected).collect()),
            Finds::TooDark => Err(TOO_DARK.into()),
            Finds::Unaided { snapshot, has_detector, why } => match pointing {
                Some(pointing) if brain.models.is_there(&brain.settings()).await => {
                    Ok(self.have_pointed(words, snapshot, pointing).await?)
                }
                _ if has_detector => Ok(Vec::new()),
                _ => Err(format!("{BLIND} {why}").into()),
            },
        })
    }

    /// Its spot, which is also remembered.
    async fn take(&self, words: &str, found: Found) -> Answer {
        let spot = self.describe(words, &found).await?;
        match found {
            _ if self.require_learning().is_err() => {}
            Found::Detected(found) => self.keep_found(words, found).await?,
            Found::Pointed(_) => self.saw_at(words, &spot).await?,
        }
        Ok(spot)
    }

    pub(super) async fn describe(&self, words: &str, found: &Found) -> Answer {
        let (sighted, score) = match found {
            Found::Detected(found) => (found.sighted.clone(), found.score),
            Found::Pointed(sighted) => (sighted.clone(), None),
        };
        let mut spot = self.brain.robot.ask_navigator(DescribeSighted { sighted }).await?;
        if let Some(score) = score {
            (spot["name"], spot["score"]) = (words.into(), rounded(score));
        }
        Ok(spot)
    }

    /// A search of the memory also finds guesses, and what has only some of the words.
    async fn recollect(&self, words: &str) -> Result<Option<Value>, Refusal> {
        let language = self.brain.settings().persona.language.clone();
        let is_english = language.is_none_or(|language| language.code() == "en");
        let is_named = |name: &str| {
            (mentions(name, words) || mentions(words, name))
                && (!is_english || head_noun(name) == head_noun(words))
        };
        let is_it = |spot: &Value| {
            !spot["x"].is_null()
                && spot["inPassing"].is_null()
                && spot["name"].as_str().is_some_and(is_named)
        };
        Ok(self.where_is(words).await?.into_iter().find(is_it))
    }

    async fn have_pointed(
        &self,
        words: &str,
        picture: Snapshot,
        pointing: Pointing,
    ) -> Result<Vec<Found>> {
        let (brain, settings) = (self.brain, self.brain.settings());
        let (id, ends) = (picture.id, pointing.ruler().ends(picture.size).as_dvec2());
        let (model, request) =
            (brain.models.main(&settings)?, prompt::where_is(words, picture, pointing)?);
        check_budget(brain, self.rights.allowance).await?;
        let (meter, mut answer) = (Meter::default(), String::new());
        let asked = model.stream(&request, &meter, |text| answer.push_str(text)).await;
        brain.ledger.add_to_request(&meter);
        brain.account(&meter, self.rights.origin()).await?;
        match asked {
            // One that ran on to its limit has still answered.
            Err(failure) if failure.kind != FailureKind::BadReply => return Err(failure.into()),
            _ => {}
        }
        let mut found = Vec::new();
        for point in boxes(&without_reasoning(&answer), pointing, ends) {
            let range = Range { point: Point { picture: Some(id), ..point }, meant: Meant::Thing };
            found.push(Found::Pointed(brain.robot.ask(range).await?));
        }
        let news = format!("Asked the model for {words} in a picture: {} found.", found.len());
        brain.robot.report(Activity::Look, &news);
        Ok(found)
    }
}

/// Each list of four numbers in a model's `answer` that is about a place between zero and `ends`.
fn boxes(answer: &str, pointing: Pointing, ends: DVec2) -> Vec<Point> {
    let corner =
        |a, b| if pointing == Pointing::RowFirst { DVec2::new(b, a) } else { DVec2::new(a, b) };
    let read = |rest: &str| {
        let [a, b, c, d] = serde_json::from_str(&format!("[{}]", rest.split_once(']')?.0)).ok()?;
        let point = Point::of_box(pointing.ruler(), corner(a, b), corner(c, d));
        (point.at.clamp(DVec2::ZERO, ends) == point.at && point.size.min_element() > 0.0)
            .then_some(point)
    };
    answer.split('[').skip(1).filter_map(read).take(MAX_BOXES).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn boxes_are_read_from_whatever_surrounds_them() {
        let middles = |answer, pointing| {
            let boxes = boxes(answer, pointing, DVec2::splat(1000.0));
            Vec::from_iter(boxes.iter().map(|point| point.at.to_array()))
        };
        let wrapped =
            "```json\n[{\"box_2d\": [10, 100, 30, 300]}, {\"box_2d\": [0, 0, 8.0, 4]}]```";
        assert_eq!(middles(wrapped, Pointing::RowFirst), [[200.0, 20.0], [2.0, 4.0]]);
        assert_eq!(middles("Here: [10, 100, 30, 300].", Pointing::Pixels), [[20.0, 200.0]]);
        for none in ["none", "[]", "[0, 0, 0, 0]", "[1, 2, 3]", "[2000, 0, 3000, 9]", "[1, 2, 3, 4"]
        {
            assert!(middles(none, Pointing::Thousandths).is_empty(), "{none}");
        }
    }
}
