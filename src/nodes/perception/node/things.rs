//! Measures what is pointed at, and finds, notices and knows again things with the finder.

use std::{convert::Infallible, rc::Rc, time::Duration};

use anyhow::Result;
use finder::{Region, SURE};
use glam::{DVec2, DVec3};
use image::RgbImage;
use protocol::{
    requests::{Embed, FindThing, Glance, LookAgain, Notice, Range},
    sight::{Detected, Finds, Meant, Ranger, SecondLook, Sighted},
};
use tracing::warn;

use super::{detector::Detector, eyes::Eyes, geometry::Purpose};
use crate::{
    album::Shelf,
    picture::{self, Area},
    ranging,
    recognition::{self, Expected, Shapes},
    shot::Shot,
};

const MAX_FOUND: usize = 10;
/// Of each view.
const MAX_NOTICED: usize = 12;
/// Where a thing is expected, less will do.
const STILL_THERE: f32 = SURE * 0.6;
/// The score from which the robot keeps clear of a table or a chair that it has only noticed.
const IN_THE_WAY: f32 = SURE * 1.5;
/// As it drives, it checks this often whether it has come these metres since it last looked ahead.
const LOOK_AHEAD: (Duration, f64) = (Duration::from_millis(500), 0.8);
/// A crop shows a little round its thing.
const CROP_MARGIN: f64 = 1.3;

pub async fn serve(eyes: &Eyes<'_>, detector: &Detector<'_>) -> Result<()> {
    let node = eyes.node;
    tokio::try_join!(
        node.answer(async |request| range(eyes, request).await),
        node.answer(async |FindThing { words }| find(eyes, detector, &words).await),
        node.answer(async |request| {
            let looked = look_again(eyes, request).await;
            Ok(looked.inspect_err(|failure| warn!("{failure:#}")).unwrap_or(SecondLook::CannotTell))
        }),
        node.answer(async |Glance {}| {
            let (shot, image) = eyes.shoot(Purpose::Measure).await?;
            eyes.offer(&shot, &image)
        }),
        node.answer(async |Notice {}| notice(eyes).await),
        node.answer(
            async |Embed { words }| Ok(eyes.embedding(eyes.mean(&words).await?.to_bytes()))
        ),
    )
    .map(drop)
}

/// The lidar misses table tops and low things. With no depth, only the finder can show them in time.
pub async fn look_ahead(eyes: &Eyes<'_>) -> Result<Infallible> {
    let (mut postures, mut last) = (eyes.geometry.posture.clone(), None::<DVec3>);
    loop {
        while !postures.next().await.is_some_and(|posture| posture.is_driving) {}
        let is_wanted = eyes.camera.settings().depth_topic.is_none()
            && eyes.new_views.borrow().waiting.is_empty()
            && eyes.has_finder();
        // A camera that fails is reported elsewhere.
        if is_wanted
            && let Ok((shot, image)) = eyes.shoot(Purpose::Measure).await
            && let Ok(here) = shot.eye().map(|(eye, _)| eye.position())
            && last.get_or_insert(here).distance(here) > LOOK_AHEAD.1
        {
            last = eyes.offer(&shot, &image).ok().map(|()| here);
        }
        eyes.node.clock.sleep(LOOK_AHEAD.0).await;
    }
}

async fn range(eyes: &Eyes<'_>, Range { point, meant }: Range) -> Result<Sighted> {
    let (shot, mut area) = eyes.album.borrow().find(point)?;
    if meant == Meant::Floor {
        return Ok(ranging::range_floor(&shot, area.center + DVec2::Y * area.size / 2.0)?);
    }
    let alone = ranging::range(&shot, area, None)?;
    if matches!(alone.found, Ok((_, Ranger::Depth))) || !eyes.has_finder() {
        return Ok(alone);
    }
    let Ok(regions) = eyes.regions(&shot, None).await.inspect_err(|failure| warn!("{failure:#}"))
    else {
        return Ok(alone);
    };
    if area.size == DVec2::ZERO {
        area = recognition::pointed_at(regions, area).map_or(area, Area::from);
    }
    Ok(Sighted { thing: eyes.keep(&shot, area), ..ranging::range(&shot, area, None)? })
}

async fn find(eyes: &Eyes<'_>, detector: &Detector<'_>, words: &str) -> Result<Finds> {
    detector.catch_up().await;
    // A detector's classes are nouns, with no colours.
    let classes = [words, words.split_whitespace().last().unwrap_or_default()].map(String::from);
    let boxes = detector.boxes(&classes);
    let (shot, mut image) = eyes.shoot(Purpose::Search).await?;
    if !boxes.is_empty() {
        let found = boxes.iter().map(|found| detected(&shot, &image, found.area));
        return Ok(Finds::Detected(found.collect::<Result<_>>()?));
    }
    if let Err(why) = eyes.finder_folder() {
        let snapshot =
            eyes.album.borrow_mut().show_alone(Shelf::Searches, &shot, &mut image, None)?;
        let has_detector = eyes.camera.settings().presence.topic.is_some();
        return Ok(Finds::Unaided { snapshot, has_detector, why });
    }
    let regions = eyes.regions(&shot, Some(&image)).await?;
    eyes.offer(&shot, &image)?;
    let found = eyes.find(&image, regions, words, SURE).await?;
    if found.is_empty() && picture::is_dark(&image) {
        return Ok(Finds::TooDark);
    }
    let people = if found.is_empty() { Vec::new() } else { eyes.people(&shot, &image).await? };
    let describe = |(region, score): &(Region, f32)| {
        let mut found = recognised(eyes, &shot, &image, region)?;
        found.look.take_if(|_| shows_someone(region, &people));
        (found.score, found.sighted.thing) = (Some(*score), eyes.keep(&shot, region.into()));
        Ok(found)
    };
    Ok(Finds::Detected(found.iter().take(MAX_FOUND).map(describe).collect::<Result<_>>()?))
}

async fn look_again(eyes: &Eyes<'_>, request: LookAgain) -> Result<SecondLook> {
    let LookAgain { clue, point, is_a_guess } = request;
    let earlier = clue.thing.and_then(|thing| eyes.things.borrow().get(thing));
    let earlier = earlier.as_ref().map(|(shot, area)| (&**shot, *area));
    let (shot, image) = eyes.shoot(Purpose::Measure).await?;
    let (eye, _) = shot.eye()?;
    let seen_from = earlier.and_then(|(shot, _)| Some(shot.eye().ok()?.0.position()));
    let expected = Expected::new(point, seen_from, is_a_guess);
    if !eyes.has_finder() || !expected.is_in_view(&eye) {
        return Ok(SecondLook::CannotTell);
    }
    let mut regions = eyes.regions(&shot, Some(&image)).await?.to_vec();
    regions.retain(|region| expected.fits(&eye, region.into()));
    eyes.offer(&shot, &image)?;
    let area: Area = match (&clue.words, earlier) {
        (Some(words), _) => {
            let least = if clue.is_doubted { SURE } else { STILL_THERE };
            let named = eyes.find(&image, &regions, words, least).await?;
            match named.first() {
                Some((region, _)) => region.into(),
                None if picture::is_dark(&image) => return Ok(SecondLook::CannotTell),
                None => return Ok(SecondLook::Missing),
            }
        }
        (None, Some((before, area))) => {
            let it = recognition::pointed_at(eyes.regions(before, None).await?, area);
            let shapes = Shapes::new(&eye, &before.eye()?.0, area);
            regions.retain(|region| {
                shapes.allow(region.into())
                    && it.is_none_or(|it| recognition::may_be_of_a_kind(it, region))
            });
            let alike = it.and_then(|it| recognition::most_alike(&regions, it));
            let shaped = || shapes.best_fit(&regions);
            let Some(region) = alike.or_else(shaped) else { return Ok(SecondLook::CannotTell) };
            region.into()
        }
        (None, None) => return Ok(SecondLook::CannotTell),
    };
    let sighted = ranging::range(&shot, area, earlier)?;
    Ok(SecondLook::Seen(Sighted { thing: eyes.keep(&shot, area), ..sighted }))
}

async fn notice(eyes: &Eyes<'_>) -> Result<Option<Vec<Detected>>> {
    let Some(shot) = eyes.new_views.borrow_mut().waiting.pop_front() else { return Ok(None) };
    let image = shot.image()?;
    let people = eyes.people(&shot, &image).await?;
    let mut things = finder::things(eyes.regions(&shot, Some(&image)).await?, MAX_NOTICED);
    things.retain(|thing| !shows_someone(thing, &people));
    let [table, chair, rug] =
        [eyes.mean("table").await?, eyes.mean("chair").await?, eyes.mean("rug").await?];
    let describe = |thing: &Region| {
        let mut noticed = recognised(eyes, &shot, &image, thing)?;
        // Neither a rug nor legs that only happen to be in a box may close a way.
        let Detected { sighted, .. } = &mut noticed;
        let [table, chair, rug] = [&table, &chair, &rug].map(|kind| thing.look.score(kind));
        let is_low = matches!(sighted.found, Ok((_, Ranger::Floor))) && rug < STILL_THERE;
        if table >= chair.max(IN_THE_WAY) && shot.depth.is_none() {
            sighted.outline = ranging::under_table(&shot, thing.into());
        } else if chair < IN_THE_WAY && !(is_low && thing.thingness >= recognition::PLAIN) {
            sighted.outline.clear();
        }
        Ok(noticed)
    };
    things.retain(|_| !eyes.is_erased(&shot));
    things.into_iter().map(describe).collect::<Result<_>>().map(Some)
}

/// Such a thing is not kept by its look, since nobody has asked for a picture of them to be kept.
fn shows_someone(thing: &Region, people: &[Area]) -> bool {
    let crop = Area::from(thing).grown(CROP_MARGIN);
    people.iter().any(|person| {
        crop.overlaps(*person) && (person.contains(crop.center) || crop.contains(person.center))
    })
}

fn recognised(eyes: &Eyes, shot: &Rc<Shot>, image: &RgbImage, region: &Region) -> Result<Detected> {
    let look = Some(eyes.embedding(region.look.to_bytes()));
    Ok(Detected { look, ..detected(shot, image, region.into())? })
}

fn detected(shot: &Shot, image: &RgbImage, area: Area) -> Result<Detected> {
    let crop = picture::crop(image, shot.area.part_of(area).grown(CROP_MARGIN))?;
    Ok(Detected { sighted: ranging::range(shot, area, None)?, crop, look: None, score: None })
}
