//! Which of the finder's boxes is the thing that is meant.

use std::{collections::VecDeque, rc::Rc};

use finder::Region;
use glam::{DVec2, DVec3};
use protocol::sight::ThingId;
use space::Eye;

use crate::{picture::Area, shot::Shot};

const MAX_KEPT: usize = 24;
/// So many of a picture's things are chosen from.
const CANDIDATES: usize = 20;
/// The score from which a box is plainly round a thing. Planks, tiles and stretches of wall score less.
pub const PLAIN: f32 = finder::SURE * 3.0;
/// A model's box and the finder's are of one thing if they agree this much.
const SAME_BOX: f64 = 0.3;
/// The finder's looks of one thing from two places are at least this alike.
const SAME_THING: f32 = 0.5;
/// What is so many times as tall, or as low, is another thing.
const OTHER_HEIGHT: f64 = 1.8;
/// A thing may be this many metres from where it was measured to be, and so many behind a guess.
const MISS: f64 = 0.4;
const BEHIND_A_GUESS: u32 = 5;

/// The things that have lately been measured, each where it was seen.
#[derive(Default)]
pub struct Things {
    /// The newest first.
    kept: VecDeque<(ThingId, Rc<Shot>, Area)>,
}

impl Things {
    pub fn keep(&mut self, id: ThingId, shot: &Rc<Shot>, area: Area) -> ThingId {
        self.kept.truncate(MAX_KEPT - 1);
        self.kept.push_front((id, shot.clone(), area));
        id
    }

    pub fn get(&self, id: ThingId) -> Option<(Rc<Shot>, Area)> {
        self.kept.iter().find(|(its, ..)| *its == id).map(|(_, shot, area)| (shot.clone(), *area))
    }
}

/// The smallest thing at a point, as a mug is on its table, or the one that best fits a box.
pub fn pointed_at(regions: &[Region], meant: Area) -> Option<&Region> {
    if meant.size == DVec2::ZERO {
        let things = finder::things(regions, CANDIDATES).into_iter();
        let around = things.filter(|thing| Area::from(*thing).contains(meant.center));
        return around.min_by(|a, b| a.size.element_product().total_cmp(&b.size.element_product()));
    }
    let agreement = |region: &Region| meant.agreement(region.into());
    let fit = |region: &Region| agreement(region) * f64::from(region.thingness).sqrt();
    let fitting = regions.iter().filter(|region| agreement(region) > SAME_BOX);
    fitting.max_by(|a, b| fit(a).total_cmp(&fit(b)))
}

/// The tables and seats on whose top the one in `area` seems to stand, the surest first.
pub fn holders(regions: &[Region], area: Area) -> impl Iterator<Item = Area> {
    round_its_foot(regions, area).filter(move |under| under.place_of(foot(area)).y < 0.5)
}

/// Whether no table or seat could be holding it up.
pub fn stands_free(regions: &[Region], area: Area) -> bool {
    round_its_foot(regions, area).next().is_none()
}

fn round_its_foot(regions: &[Region], area: Area) -> impl Iterator<Item = Area> {
    let could_hold = move |under: &Area| {
        let DVec2 { x, y } = under.place_of(foot(area));
        // The finder also boxes the whole room.
        let is_the_room = under.size.min_element() > 0.9;
        let is_under = (-0.05..1.05).contains(&x) && (-0.15..0.85).contains(&y);
        is_under && !is_the_room && under.size.x > 1.2 * area.size.x
    };
    let things = finder::things(regions, CANDIDATES).into_iter();
    things.filter(|it| it.kind.has_legs && it.thingness >= PLAIN).map(Area::from).filter(could_hold)
}

fn foot(area: Area) -> DVec2 {
    area.center + DVec2::Y * area.size / 2.0
}

/// A thing whose kind showed from afar shows it from nearer too.
pub fn may_be_of_a_kind(earlier: &Region, now: &Region) -> bool {
    earlier.kind.stature.is_none_or(|then| {
        now.kind
            .stature
            .is_some_and(|now| (now.metres / then.metres).ln().abs() < 2.0 * then.spread)
    })
}

pub fn most_alike<'a>(regions: &'a [Region], earlier: &Region) -> Option<&'a Region> {
    let likeness = |region: &Region| region.look.likeness(&earlier.look);
    let fit = |region: &Region| likeness(region) * region.thingness.sqrt();
    let alike = regions.iter().filter(|region| likeness(region) > SAME_THING);
    alike.max_by(|a, b| fit(a).total_cmp(&fit(b)))
}

/// Where a thing that was in an area of an earlier view would be, and how large, at each distance.
pub struct Shapes(Vec<Area>);

impl Shapes {
    pub fn new(eye: &Eye, before: &Eye, area: Area) -> Self {
        let at = |step: u32| {
            let then = f64::from(step) * 0.05;
            let (center, now) = eye.sees(before.position() + before.ray(area.center) * then)?;
            Some(Area { center, size: area.size * then / now })
        };
        Self((10..140).filter_map(at).collect())
    }

    /// A mug may look like the bottle beside it, but is not as tall.
    pub fn allow(&self, area: Area) -> bool {
        let is_as_tall = |shape: &&Area| {
            (shape.within(Area::WHOLE).size.y / area.size.y).ln().abs() < OTHER_HEIGHT.ln()
        };
        let has_no_size = self.0.iter().all(|shape| shape.size == DVec2::ZERO);
        has_no_size || self.0.iter().filter(is_as_tall).any(|shape| shape.grown(2.0).overlaps(area))
    }

    /// It serves for a thing that was too small to have a look of its own.
    pub fn best_fit<'a>(&self, regions: &'a [Region]) -> Option<&'a Region> {
        let agreement = |region: &Region| {
            self.0.iter().map(|shape| shape.agreement(region.into())).fold(0.0, f64::max)
        };
        let things = finder::things(regions, CANDIDATES).into_iter().map(|it| (it, agreement(it)));
        things
            .filter(|(_, agreement)| *agreement > SAME_BOX)
            .max_by(|a, b| a.1.total_cmp(&b.1))
            .map(|(thing, _)| thing)
    }
}

/// Where a thing that is looked for again should be.
pub struct Expected(Vec<DVec3>);

impl Expected {
    /// If it was `seen_from` somewhere, its distance is less sure than its bearing.
    pub fn new(point: DVec3, seen_from: Option<DVec3>, is_a_guess: bool) -> Self {
        let way = seen_from.map_or(DVec3::ZERO, |from| (point - from).normalize_or_zero());
        let steps = if is_a_guess { (f64::from(BEHIND_A_GUESS) / MISS) as i32 } else { 1 };
        Self((-1..=steps).map(|step| point + way * f64::from(step) * MISS).collect())
    }

    pub fn is_in_view(&self, eye: &Eye) -> bool {
        self.0.iter().filter(|point| eye.sees(**point).is_some()).count() > 1
    }

    pub fn fits(&self, eye: &Eye, area: Area) -> bool {
        self.0.iter().filter_map(|point| eye.sees(*point)).any(|(center, depth)| {
            area.overlaps(Area { center, size: eye.lens.focal * 2.0 * MISS / depth })
        })
    }
}

#[cfg(test)]
mod tests {
    use finder::{Kind, Look, Stature};
    use image::RgbImage;
    use space::Pose;

    use super::*;
    use crate::shot::tests::shot_from;

    fn region(center: (f64, f64), side: f64, look: [f32; 2]) -> Region {
        let (size, look) = (DVec2::splat(side), Look::new(&look, 0.0, 1.0, &[]));
        let kind = Kind { stature: None, has_legs: true };
        Region { center: center.into(), size, look, thingness: 0.5, kind }
    }

    #[test]
    fn a_point_means_the_smallest_thing_there_and_a_box_the_one_that_fits() {
        let (table, mug) =
            (region((0.5, 0.6), 0.6, [1.0, 0.0]), region((0.5, 0.4), 0.1, [0.0, 1.0]));
        let regions = [table.clone(), mug.clone()];
        let meant = |center: (f64, f64), side| {
            pointed_at(&regions, Area { center: center.into(), size: DVec2::splat(side) })
        };
        assert_eq!([meant((0.5, 0.4), 0.0), meant((0.5, 0.4), 0.12)], [Some(&mug); 2]);
        assert_eq!([meant((0.5, 0.7), 0.0), meant((0.5, 0.5), 0.6)], [Some(&table); 2]);
        assert_eq!([meant((0.1, 0.1), 0.0), meant((0.5, 0.7), 0.1)], [None; 2]);
        assert_eq!(
            [&mug, &table].map(|it| holders(&regions, it.into()).next()),
            [Some((&table).into()), None]
        );
        assert_eq!(most_alike(&regions, &region((0.0, 0.0), 1.0, [0.3, 1.0])), Some(&mug));
    }

    #[test]
    fn neither_the_whole_room_nor_its_floor_holds_a_thing_up_but_a_chair_may() {
        let [mug, room, chair] = [(0.1, 0.3), (0.98, 0.5), (0.5, 0.25)]
            .map(|(side, y)| region((0.5, y), side, [1.0, 0.0]));
        assert!(stands_free(&[room, mug.clone()], (&mug).into()));
        let floor = Region { kind: Kind::default(), ..chair.clone() };
        assert!(stands_free(&[floor, mug.clone()], (&mug).into()));
        let seated = [chair, mug.clone()];
        assert!(
            !stands_free(&seated, (&mug).into()) && holders(&seated, (&mug).into()).count() == 0
        );
    }

    #[test]
    fn a_mug_is_not_taken_for_a_bottle_or_for_a_thing_of_no_kind() {
        let [mug, cup, bottle, other] =
            [Some(0.1), Some(0.09), Some(0.3), None].map(|metres| Region {
                kind: Kind {
                    stature: metres.map(|metres| Stature { metres, spread: 0.15 }),
                    has_legs: false,
                },
                ..region((0.5, 0.5), 0.1, [1.0, 0.0])
            });
        assert_eq!(
            [&cup, &bottle, &other].map(|it| may_be_of_a_kind(&mug, it)),
            [true, false, false]
        );
        assert!(may_be_of_a_kind(&other, &mug));
    }

    #[test]
    fn a_thing_is_known_from_half_as_far_by_its_line_and_its_size() {
        let eye = |x, y| shot_from(Pose::new(x, y, 0.0), &RgbImage::new(8, 6)).eye().unwrap().0;
        let (before, now) = (eye(0.0, 0.0), eye(1.5, 0.3));
        let place = now.sees(DVec3::new(3.0, 0.0, 0.8)).unwrap().0.into();
        let earlier = Area { center: DVec2::splat(0.5), size: DVec2::splat(0.02) };
        let shapes = Shapes::new(&now, &before, earlier);
        let regions = [(place, 0.3), ((0.2, 0.5), 0.04), (place, 0.04)]
            .map(|(at, side)| region(at, side, [1.0, 0.0]));
        assert_eq!(shapes.best_fit(&regions), Some(&regions[2]));
        assert_eq!(shapes.best_fit(&regions[..2]), None);
        assert_eq!(regions.each_ref().map(|it| shapes.allow(it.into())), [false, false, true]);
    }

    #[test]
    fn a_thing_is_expected_about_its_spot_or_anywhere_behind_a_guess() {
        let (eye, _) = shot_from(Pose::new(0.0, 1.5, -0.6), &RgbImage::new(8, 6)).eye().unwrap();
        let at = |x| Area::point(eye.sees(DVec3::new(x, 0.0, 0.8)).unwrap().0);
        let [sure, guess] = [false, true].map(|is_a_guess| {
            Expected::new((1.5, 0.0, 0.8).into(), Some(DVec3::Z * 0.8), is_a_guess)
        });
        assert!(sure.is_in_view(&eye) && sure.fits(&eye, at(1.8)) && !sure.fits(&eye, at(5.0)));
        assert!(guess.fits(&eye, at(5.0)));
        assert!(!Expected::new(DVec3::NEG_X, None, false).is_in_view(&eye));
    }
}
