//! The common things that a box may be. They tell whether it is a thing at all, and are the rivals
//! of whatever is asked for.

use std::{
    fs,
    hash::{DefaultHasher, Hash, Hasher},
};

use anyhow::Result;
use finder::{Look, Region, folder};
use support::data_files;

use crate::{
    kinds::Kinds, layers::Linear, text::TextTower, vision::Boxes, weights::Weights, wording,
};

/// Bounds the memory that the text tower takes.
const NOUNS_AT_ONCE: usize = 128;

pub struct Nouns {
    cosines: Linear,
    dimensions: usize,
    kinds: Kinds,
}

impl Nouns {
    /// Their embeddings take longer than a picture, so they are kept on the disk.
    pub fn load(weights: &Weights, text: &TextTower) -> Result<Self> {
        let nouns: Vec<_> = wording::nouns().map(wording::sentence).collect();
        let mut hasher = DefaultHasher::new();
        (weights.version()?, &nouns).hash(&mut hasher);
        let file = folder::cache()?.join(format!("nouns-{:016x}", hasher.finish()));

        let kept = fs::read(&file).unwrap_or_default();
        let mut embeddings: Vec<_> =
            kept.as_chunks().0.iter().copied().map(f32::from_le_bytes).collect();
        if embeddings.len() != nouns.len() * text.dimensions() {
            let batches = nouns.chunks(NOUNS_AT_ONCE).map(|nouns| text.embed(weights, nouns));
            embeddings = batches.collect::<Result<Vec<_>>>()?.concat();
            let bytes: Vec<_> = embeddings.iter().copied().flat_map(f32::to_le_bytes).collect();
            // A disk that is full or read-only costs only time.
            data_files::write(&file, &bytes).ok();
        }
        let (dimensions, kinds) = (text.dimensions(), Kinds::among(wording::nouns()));
        Ok(Self { cosines: Linear::new(&embeddings, dimensions)?, dimensions, kinds })
    }

    pub fn judge(&self, boxes: &Boxes) -> Result<Vec<Region>> {
        let cosines = self.cosines.apply(&boxes.embeddings)?;
        let cosines = cosines.chunks_exact(self.cosines.outputs());
        let embeddings = boxes.embeddings.chunks_exact(self.dimensions);
        let sureness = boxes.shifts.iter().zip(&boxes.scales);
        let each = boxes.places.iter().zip(embeddings).zip(cosines).zip(sureness);
        let regions = each.map(|(((&(center, size), embedding), cosines), (&shift, &scale))| {
            let region = Region::new(center, size, Look::new(embedding, shift, scale, cosines));
            Region { kind: self.kinds.of(finder::weigh(cosines, scale).1), ..region }
        });
        Ok(regions.collect())
    }
}
