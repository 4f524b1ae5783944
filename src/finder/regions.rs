//! Chooses among a picture's boxes, many of which hold the same thing.

use glam::DVec2;

use crate::look::{Look, Meaning};

/// The least score at which a thing counts as found.
pub const SURE: f32 = 0.13;
/// Higher, since people score well, and a false one is greeted.
const SURE_OF_PERSON: f32 = 0.2;
/// The model gives "person" a low score where it knows a closer word.
pub(crate) const PEOPLE: [&str; 4] = ["person", "man", "woman", "child"];

/// Boxes that have more than this share of their union in common hold the same thing.
const SAME_BOX: f64 = 0.4;
/// A box with more than this share of itself in another of the same name holds a part of that.
const PART: f64 = 0.9;

/// A box in a picture, in shares of the picture's width and height, and clipped to it.
#[derive(Clone, Debug, PartialEq)]
pub struct Region {
    pub center: DVec2,
    pub size: DVec2,
    pub look: Look,
    /// How sure it is that some whole thing is there, whatever it is called, as a score.
    pub thingness: f32,
    pub kind: Kind,
}

/// What follows from the common nouns that fit a box best.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Kind {
    pub stature: Option<Stature>,
    /// It may be a table or a seat, whose top a lidar does not see.
    pub has_legs: bool,
}

/// How tall things of a kind are.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Stature {
    pub metres: f32,
    /// The standard deviation of the logarithm.
    pub spread: f32,
}

impl Region {
    pub fn new(center: DVec2, size: DVec2, look: Look) -> Self {
        Self { center, size, thingness: look.thingness(), look, kind: Kind::default() }
    }

    fn area(&self) -> f64 {
        self.size.element_product()
    }

    fn shared_area(&self, other: &Self) -> f64 {
        let low = (self.center - self.size / 2.0).max(other.center - other.size / 2.0);
        let high = (self.center + self.size / 2.0).min(other.center + other.size / 2.0);
        (high - low).max(DVec2::ZERO).element_product()
    }

    pub(crate) fn is_same_box(&self, other: &Self) -> bool {
        let shared = self.shared_area(other);
        shared > SAME_BOX * (self.area() + other.area() - shared)
    }

    fn is_same_or_part(&self, other: &Self) -> bool {
        self.is_same_box(other) || self.shared_area(other) > PART * self.area().min(other.area())
    }
}

/// The regions that are what `meaning` names with at least that score, best first, one for each thing.
pub fn matches<'a>(regions: &'a [Region], meaning: &Meaning, least: f32) -> Vec<(&'a Region, f32)> {
    best(regions, least, |region| region.look.score(meaning), Region::is_same_or_part)
}

/// The best `count` whole things, one region for each: what is worth remembering though nobody has named it.
pub fn things(regions: &[Region], count: usize) -> Vec<&Region> {
    // A mug is inside its table's box, and is no part of it.
    let things = best(regions, SURE, |region| region.thingness, Region::is_same_box);
    things.into_iter().take(count).map(|(region, _)| region).collect()
}

/// `meanings` are those of [`PEOPLE`].
pub(crate) fn people(regions: &[Region], meanings: &[Meaning]) -> Vec<Region> {
    let score =
        |region: &Region| meanings.iter().map(|kind| region.look.score(kind)).fold(0.0, f32::max);
    let people = best(regions, SURE_OF_PERSON, score, Region::is_same_or_part);
    people.into_iter().map(|(region, _)| region.clone()).collect()
}

fn best(
    regions: &[Region],
    least: f32,
    score: impl Fn(&Region) -> f32,
    is_repeat: fn(&Region, &Region) -> bool,
) -> Vec<(&Region, f32)> {
    let scored = regions.iter().map(|region| (region, score(region)));
    let mut scored: Vec<_> = scored.filter(|(_, score)| *score >= least).collect();
    scored.sort_by(|(_, one), (_, other)| other.total_cmp(one));
    let mut kept: Vec<(&Region, f32)> = Vec::new();
    for (region, score) in scored {
        if !kept.iter().any(|(better, _)| is_repeat(region, better)) {
            kept.push((region, score));
        }
    }
    kept
}

#[cfg(test)]
mod tests {
    use super::*;

    const MUG: [f32; 2] = [1.0, 0.0];
    const TABLE: [f32; 2] = [0.0, 1.0];

    /// A square that is that `kind` of thing with those odds.
    fn square(x: f64, side: f64, kind: [f32; 2], logit: f32) -> Region {
        let look = Look::new(&kind, logit / 10.0 - 1.0, 10.0, &[1.0]);
        Region::new(DVec2::new(x, 0.5), DVec2::splat(side), look)
    }

    fn places<'a>(regions: impl IntoIterator<Item = &'a Region>) -> Vec<f64> {
        regions.into_iter().map(|region| region.center.x).collect()
    }

    #[test]
    fn each_thing_of_the_name_is_matched_once_with_the_best_first() {
        let (other, best, again) =
            (square(0.2, 0.2, MUG, 0.0), square(0.6, 0.2, MUG, 2.0), square(0.63, 0.2, MUG, 1.0));
        let (handle, faint) = (square(0.55, 0.05, MUG, 1.0), square(0.9, 0.1, MUG, -6.0));
        let regions = [other, best, again, handle, faint, square(0.4, 0.1, TABLE, 3.0)];
        let found = matches(&regions, &Meaning::new(&MUG), SURE);
        assert_eq!(places(found.into_iter().map(|(region, _)| region)), [0.6, 0.2]);
    }

    #[test]
    fn a_thing_on_another_is_worth_remembering_and_the_background_is_not() {
        let (table, again) = (square(0.5, 0.8, TABLE, 2.0), square(0.52, 0.8, TABLE, 1.0));
        let regions = [square(0.4, 0.1, MUG, 0.0), table, again, square(0.9, 0.1, MUG, -6.0)];
        assert_eq!(places(things(&regions, 5)), [0.5, 0.4]);
        assert_eq!(places(things(&regions, 1)), [0.5]);
    }

    #[test]
    fn any_word_for_a_person_will_do_but_not_a_doubtful_fit() {
        let (man, woman) = ([1.0, 0.0], [0.0, 1.0]);
        let doubtful = square(0.8, 0.2, man, -3.1);
        assert!(doubtful.look.score(&Meaning::new(&man)) > SURE);
        let regions = [square(0.2, 0.2, man, 0.0), square(0.5, 0.2, woman, 1.0), doubtful];
        let found = people(&regions, &[Meaning::new(&man), Meaning::new(&woman)]);
        assert_eq!(places(&found), [0.5, 0.2]);
    }
}
