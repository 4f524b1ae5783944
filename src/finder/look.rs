//! What the model makes of a box and of words, and how well the two agree.

/// Bounds what is read from a file or a pipe, and keeps a dot product within an `i32`.
const MAX_DIMENSIONS: usize = 4096;

/// Above 1, so that one good rival counts for more than many poor ones.
const SHARPNESS: f32 = 1.5;

/// An embedding, in a byte for each dimension. Only its direction counts.
#[derive(Clone, Debug, PartialEq)]
struct Direction {
    parts: Box<[i8]>,
    length: f32,
}

impl Direction {
    fn new(embedding: &[f32]) -> Self {
        let largest = embedding.iter().fold(f32::MIN_POSITIVE, |most, part| most.max(part.abs()));
        Self::of(embedding.iter().map(|part| (part / largest * 127.0).round() as i8).collect())
    }

    fn of(parts: Box<[i8]>) -> Self {
        Self { length: dot(&parts, &parts).sqrt().max(1.0), parts }
    }

    fn bytes(&self) -> impl Iterator<Item = u8> {
        self.parts.iter().map(|part| part.cast_unsigned())
    }

    fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let fits = (1..=MAX_DIMENSIONS).contains(&bytes.len());
        fits.then(|| Self::of(bytes.iter().map(|byte| byte.cast_signed()).collect()))
    }

    /// None if they come from models of different sizes.
    fn cosine(&self, other: &Self) -> Option<f32> {
        (self.parts.len() == other.parts.len())
            .then(|| dot(&self.parts, &other.parts) / (self.length * other.length))
    }
}

fn dot(one: &[i8], other: &[i8]) -> f32 {
    one.iter().zip(other).map(|(&a, &b)| i32::from(a) * i32::from(b)).sum::<i32>() as f32
}

/// What some words mean to the model.
#[derive(Clone, Debug, PartialEq)]
pub struct Meaning(Direction);

impl Meaning {
    pub fn new(embedding: &[f32]) -> Self {
        Self(Direction::new(embedding))
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        self.0.bytes().collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        Direction::from_bytes(bytes).map(Self)
    }
}

/// What a box looks like to the model. It can be stored, and scored later against any words.
#[derive(Clone, Debug, PartialEq)]
pub struct Look {
    direction: Direction,
    /// With `scale`, turns a cosine into the logarithm of the odds.
    shift: f32,
    scale: f32,
    /// The logarithm of the odds that it is some common thing.
    rivals: f32,
}

impl Look {
    /// `rivals` are the embedding's cosines with the names of common things.
    pub fn new(embedding: &[f32], shift: f32, scale: f32, rivals: &[f32]) -> Self {
        let (nearest, weights) = weigh(rivals, scale);
        let rivals = (nearest + shift) * scale + weights.sum::<f32>().max(1.0).ln() / SHARPNESS;
        Self { direction: Direction::new(embedding), shift, scale, rivals }
    }

    pub fn to_bytes(&self) -> Vec<u8> {
        let numbers = [self.shift, self.scale, self.rivals].into_iter().flat_map(f32::to_le_bytes);
        numbers.chain(self.direction.bytes()).collect()
    }

    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let ([shift, scale, rivals], rest) = split_numbers(bytes)?;
        Some(Self { direction: Direction::from_bytes(rest)?, shift, scale, rivals })
    }

    /// How sure it is that this is what `meaning` names, from 0 to 1.
    pub fn score(&self, meaning: &Meaning) -> f32 {
        let cosine = self.direction.cosine(&meaning.0);
        cosine.map_or(0.0, |cosine| self.score_of((cosine + self.shift) * self.scale))
    }

    /// The score of a name that fitted as well as all the common ones together.
    pub fn thingness(&self) -> f32 {
        self.score_of(self.rivals)
    }

    /// The model alone takes a plain knife for a likelier spoon than a dim spoon. So its
    /// probability is averaged with the share that the name wins against its rivals.
    fn score_of(&self, logit: f32) -> f32 {
        let share = sigmoid((logit - self.rivals) * SHARPNESS).powf(SHARPNESS.recip());
        (sigmoid(logit) * share).sqrt()
    }

    /// The cosine between the two.
    pub fn likeness(&self, other: &Look) -> f32 {
        self.direction.cosine(&other.direction).unwrap_or(0.0)
    }
}

/// The best of a box's `cosines` with some names, and the odds of each name against that one.
pub fn weigh(cosines: &[f32], scale: f32) -> (f32, impl Iterator<Item = f32>) {
    let best = cosines.iter().copied().fold(-1.0, f32::max);
    (best, cosines.iter().map(move |cosine| ((cosine - best) * scale * SHARPNESS).exp()))
}

pub fn sigmoid(logit: f32) -> f32 {
    1.0 / (1.0 + (-logit).exp())
}

/// The finite numbers that `bytes` begin with, and the rest.
pub(crate) fn split_numbers<const N: usize>(mut bytes: &[u8]) -> Option<([f32; N], &[u8])> {
    let mut numbers = [0.0; N];
    for number in &mut numbers {
        let (first, rest) = bytes.split_first_chunk()?;
        (*number, bytes) = (f32::from_le_bytes(*first), rest);
    }
    numbers.iter().all(|number| number.is_finite()).then_some((numbers, bytes))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn look(embedding: &[f32], rivals: &[f32]) -> Look {
        Look::new(embedding, -0.7, 12.0, rivals)
    }

    #[test]
    fn a_name_that_fits_better_lowers_the_score() {
        let spoon = Meaning::new(&[1.0, 0.0]);
        let (alone, beside_a_knife) = (look(&[0.6, 0.8], &[0.1]), look(&[0.6, 0.8], &[0.1, 0.8]));
        assert!((alone.score(&spoon) - sigmoid(-1.2).sqrt()).abs() < 0.01);
        assert!(beside_a_knife.score(&spoon) < alone.score(&spoon) / 3.0);
        assert!(beside_a_knife.thingness() > 10.0 * alone.thingness());
    }

    #[test]
    fn likeness_is_the_cosine_whatever_the_lengths() {
        let likeness = look(&[3.0, -4.0], &[]).likeness(&look(&[0.01, 0.0], &[]));
        assert!((likeness - 0.6).abs() < 0.01);
    }

    #[test]
    fn both_come_back_from_their_bytes() {
        let (look, meaning) = (look(&[0.6, -0.8], &[0.3]), Meaning::new(&[-1.0, 0.5]));
        assert_eq!(Look::from_bytes(&look.to_bytes()), Some(look));
        assert_eq!(Meaning::from_bytes(&meaning.to_bytes()), Some(meaning));
    }

    #[test]
    fn bytes_that_are_cut_or_no_numbers_are_refused() {
        for bytes in [&[][..], &[0; 12], &[0xff; 20], &[0; 5000]] {
            assert_eq!(Look::from_bytes(bytes), None);
        }
        assert_eq!(Meaning::from_bytes(&[]), None);
    }

    #[test]
    fn what_another_size_of_model_stored_matches_nothing() {
        let stored = look(&[1.0, 0.0, 0.0], &[]);
        assert_eq!(stored.score(&Meaning::new(&[1.0, 0.0])), 0.0);
        assert_eq!(stored.likeness(&look(&[1.0, 0.0], &[])), 0.0);
    }
}
