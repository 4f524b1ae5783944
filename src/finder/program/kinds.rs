//! What follows for measuring a thing from the kind that it seems to be.

use finder::{Kind, Stature};

/// The kinds that stand upright and differ little. Nine in ten are between these centimetres.
const HEIGHTS: [(&str, f32, f32); 27] = [
    ("cup", 6.5, 13.0),
    ("mug", 8.0, 12.0),
    ("drinking glass", 8.5, 16.0),
    ("wine glass", 16.0, 24.0),
    ("bottle", 17.0, 34.0),
    ("water bottle", 18.0, 31.0),
    ("wine bottle", 28.0, 34.0),
    ("can", 8.0, 17.0),
    ("jar", 8.0, 19.0),
    ("jug", 14.0, 28.0),
    ("teapot", 12.0, 20.0),
    ("thermos", 19.0, 33.0),
    ("bowl", 5.0, 12.0),
    ("salt shaker", 6.0, 14.0),
    ("kettle", 19.0, 28.0),
    ("toaster", 17.0, 23.0),
    ("microwave", 25.0, 34.0),
    ("coffee maker", 25.0, 40.0),
    ("laptop", 18.0, 27.0),
    ("computer monitor", 28.0, 54.0),
    ("apple", 6.5, 9.0),
    ("orange", 6.5, 9.0),
    ("cereal box", 25.0, 34.0),
    ("pill bottle", 6.0, 12.0),
    ("spray bottle", 20.0, 31.0),
    ("soap dispenser", 14.0, 21.0),
    ("toilet paper", 9.0, 12.5),
];
/// The standard deviations between those two.
const DEVIATIONS: f32 = 3.3;
const ON_LEGS: [&str; 14] = [
    "chair",
    "armchair",
    "office chair",
    "high chair",
    "stool",
    "footstool",
    "bench",
    "table",
    "dining table",
    "coffee table",
    "desk",
    "countertop",
    "ironing board",
    "cart",
];
/// The model spreads its odds thinly over hundreds of nouns. Only those with these count.
const LIKELY: f32 = 0.4;
/// With less of its odds on the kinds of a known height, a thing may be any size.
const LEAST_SHARE: f32 = 0.7;

/// Of each noun.
pub struct Kinds(Vec<Kind>);

impl Kinds {
    pub fn among<'a>(nouns: impl Iterator<Item = &'a str>) -> Self {
        let kind = |noun| {
            let heights = HEIGHTS.iter().find(|(name, ..)| *name == noun);
            let stature = heights.map(|(_, low, high)| Stature {
                metres: (low * high).sqrt() / 100.0,
                spread: (high / low).ln() / DEVIATIONS,
            });
            Kind { stature, has_legs: ON_LEGS.contains(&noun) }
        };
        Self(nouns.map(kind).collect())
    }

    /// Of a thing with those `odds` for each noun against the likeliest. Doubt between kinds widens the spread.
    pub fn of(&self, odds: impl Iterator<Item = f32>) -> Kind {
        let likely: Vec<_> = odds.zip(&self.0).filter(|(odds, _)| *odds >= LIKELY).collect();
        let sum = |value: &dyn Fn(Stature) -> f32| -> f32 {
            likely.iter().filter_map(|(odds, kind)| Some(odds * value(kind.stature?))).sum()
        };
        let (known, all) = (sum(&|_| 1.0), likely.iter().map(|(odds, _)| odds).sum::<f32>());
        let mean = sum(&|kind| kind.metres.ln()) / known;
        let variance = sum(&|kind| kind.spread.powi(2) + (kind.metres.ln() - mean).powi(2)) / known;
        let stature = Stature { metres: mean.exp(), spread: variance.sqrt() };
        Kind {
            stature: (known > LEAST_SHARE * all).then_some(stature),
            has_legs: likely.iter().any(|(_, kind)| kind.has_legs),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::wording;

    #[test]
    fn each_kind_is_a_noun() {
        let mut kinds = HEIGHTS.iter().map(|(name, ..)| *name).chain(ON_LEGS);
        assert!(kinds.all(|kind| wording::nouns().any(|noun| noun == kind)));
    }

    #[test]
    fn a_thing_has_a_stature_as_far_as_its_kind_is_known() {
        let kinds = Kinds::among(["mug", "stool", "wine bottle"].into_iter());
        let of = |odds: [f32; 3]| kinds.of(odds.into_iter());
        let Kind { stature: Some(mug), has_legs: false } = of([1.0, 0.2, 0.2]) else { panic!() };
        assert!((0.09..0.11).contains(&mug.metres) && mug.spread < 0.15);
        assert!(of([1.0, 0.0, 0.9]).stature.unwrap().spread > 0.5);
        assert_eq!(of([1.0, 0.8, 0.0]), Kind { stature: None, has_legs: true });
    }
}
