//! A third witness, for a thing whose kind the finder knows: how large it looks.

use finder::Stature;

use super::{STEP, Sight, Stretch};

/// The share by which the finder's box may be too tall or too low.
const BOX_SPREAD: f64 = 0.07;
/// In standard deviations: what a distance may be off that nothing else doubts, and one that is only possible.
const GROSS: f64 = 3.0;
const USUAL: f64 = 1.5;
/// So much of the odds is given up at each end of a stretch.
const TAIL: f64 = 0.04;

#[derive(Clone, Copy)]
pub struct BySize {
    along: f64,
    /// The standard deviation of its logarithm.
    spread: f64,
}

impl BySize {
    pub fn new(sight: &Sight, Stature { metres, spread }: Stature) -> Option<Self> {
        // From above, the box takes in the thing's top, which is about as deep as it is wide.
        let height = sight.top - sight.bottom + 2.0 * sight.spread * sight.top.min(0.0);
        let (along, spread) = (f64::from(metres) / height, f64::from(spread).hypot(BOX_SPREAD));
        (sight.shows_foot && height > 0.0).then_some(Self { along, spread })
    }

    pub(super) fn allows(self, along: f64) -> bool {
        self.misfit(along) < GROSS
    }

    /// The parts of `places` at which the thing would be of a likely size. None, if it is odd at all of them.
    pub(super) fn narrow(self, mut places: Vec<Stretch>) -> Vec<Stretch> {
        let odds = |place: &Stretch| {
            let (start, steps) = (place.along.start, (place.along.end - place.along.start) / STEP);
            (0..=steps as u32).map(move |step| {
                let along = start + f64::from(step) * STEP;
                (along, (-self.misfit(along).powi(2) / 2.0).exp() / (steps + 1.0))
            })
        };
        let mut all: Vec<_> = places.iter().flat_map(odds).collect();
        if !all.iter().any(|(along, _)| self.misfit(*along) < USUAL) {
            return Vec::new();
        }
        all.sort_by(|a, b| a.0.total_cmp(&b.0));
        let total: f64 = all.iter().map(|(_, odds)| odds).sum();
        let [near, far] = [TAIL, 1.0 - TAIL].map(|share| {
            let mut left = share * total;
            let reached = all.iter().find(|(_, odds)| {
                left -= odds;
                left <= 0.0
            });
            reached.map_or(self.along, |(along, _)| *along)
        });
        places.retain_mut(|Stretch { along, .. }| {
            *along = along.start.max(near)..along.end.min(far);
            along.start <= along.end
        });
        places
    }

    fn misfit(self, along: f64) -> f64 {
        (along / self.along).ln().abs() / self.spread
    }
}
