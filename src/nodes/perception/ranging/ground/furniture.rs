//! Tables and shelves, whose tops the lidar does not see, and what stands on them.

use std::ops::Range;

use glam::{DVec2, Vec3Swizzles};
use protocol::sight::{Ranger, Sweep};
use space::hull;

use super::{
    FLOOR_REACH, LONGEST_DOUBT, OVERHANG, SPAN, STEP, Sight, Stretch,
    scan::{Hit, Part, Scan},
};

/// How high seats and low tables are, and tables and desks.
const TOPS: [Range<f64>; 2] = [0.36..0.52, 0.66..0.8];
/// How deep and long a table is, how deep a shelf, and how high and how deep a cupboard or a sofa may be.
const TABLE_DEPTH: f64 = 0.8;
const TABLE_LENGTH: f64 = 1.35;
const TABLE_DIAGONAL: f64 = 1.8;
pub const SHELF_DEPTH: f64 = 0.28;
const FURNITURE: (f64, f64) = (1.2, 0.7);

impl Sight {
    /// Whether its foot would be on a seat or higher, if it were at `position`.
    pub fn is_raised(&self, position: DVec2) -> bool {
        let height = self.height(self.bottom, position.distance(self.from.xy()));
        self.shows_foot && (TOPS[0].start..FURNITURE.0).contains(&height)
    }

    pub fn could_stand_on(&self, outline: &[DVec2]) -> bool {
        self.over(outline).is_some_and(|over| {
            [over.along.start, over.along.end].into_iter().any(|at| self.is_raised(self.at(at)))
        })
    }

    /// Round all that the lidar hits under a table that is in this box.
    pub fn cover(&self, lidar: Option<&Sweep>) -> Vec<DVec2> {
        let floor = self.floor_range();
        let nearest = if self.shows_foot { floor.start - OVERHANG } else { 0.0 };
        let (hits, is_inside) = (self.scan(lidar).hits, |hit: &Hit| self.is_within(hit, 1.05));
        // What is large and only at the box's edge may be a neighbour, which is nearer.
        let is_its_own = |hit: &&Hit| hit.part == Part::Leg || self.is_within(hit, 0.7);
        let mut inside = hits.iter().filter(|hit| hit.along > nearest && is_inside(hit));
        let Some(front) = inside.find(is_its_own) else { return Vec::new() };
        let foot = self.foot().unwrap_or(front.along).max(front.along).min(floor.end);
        let is_under =
            |hit: &&Hit| is_inside(hit) && (nearest..foot + TABLE_LENGTH).contains(&hit.along);
        let under: Vec<_> = hits.iter().filter(is_under).collect();
        let legs = || under.iter().filter(|hit| hit.part == Part::Leg);
        // Its nearest leg may be out of the picture, but is no further from the others than a table is wide.
        let is_unseen_part = |hit: &&Hit| {
            !is_inside(hit)
                && self.goes_on[usize::from(hit.aside < 0.0)]
                && hit.point.distance(front.point) < TABLE_LENGTH
                && legs().all(|leg| leg.point.distance(hit.point) < TABLE_DIAGONAL)
        };
        let all = hits.iter().filter(is_unseen_part).chain(under.iter().copied());
        hull::around(all.map(|hit| hit.point), OVERHANG)
    }

    /// The part of the line of sight that is over `outline`, without its margin.
    pub(super) fn over(&self, outline: &[DVec2]) -> Option<Stretch> {
        let steps = (0..(FLOOR_REACH * self.from.z / STEP) as u32).map(|it| f64::from(it) * STEP);
        // A line that runs along an edge may be over all of it.
        let is_over = |along: &f64| {
            let beside =
                [-OVERHANG, 0.0, OVERHANG].map(|by| self.at(*along) + self.way.perp() * by);
            beside.into_iter().any(|point| hull::contains(outline, point))
        };
        let mut inside = steps.filter(is_over);
        let first = inside.next()?;
        let last = inside.next_back().unwrap_or(first);
        let margin = (1.5 * OVERHANG).min((last - first) / 2.0);
        let along = first + margin..last - margin;
        Some(Stretch { along, by: Ranger::Lidar, outline: outline.into() })
    }

    /// Where the line of sight passes between legs at the height of a top, within `reach`.
    pub(super) fn table(&self, scan: &Scan, reach: f64) -> Option<Stretch> {
        let legs: Vec<_> = scan.legs.iter().filter(|leg| leg.aside.abs() < SPAN).collect();
        let (mut along, mut holding) = (f64::INFINITY..0.0f64, Vec::new());
        for (one, other) in legs.iter().flat_map(|one| legs.iter().map(move |other| (one, other))) {
            let is_across =
                one.aside > -OVERHANG && other.aside < OVERHANG && one.aside >= other.aside;
            let share = (one.aside / (one.aside - other.aside).max(1e-6)).clamp(0.0, 1.0);
            let crossing = one.along + share * (other.along - one.along);
            let is_a_pair = (0.25..SPAN).contains(&one.point.distance(other.point));
            if is_across && is_a_pair && crossing < reach && self.is_at_a_top(crossing) {
                along = along.start.min(crossing)..along.end.max(crossing);
                holding.extend([one.point, other.point]);
            }
        }
        holding.sort_by(|a, b| a.x.total_cmp(&b.x));
        holding.dedup();
        // The far legs may be lost against a wall, or between the beams. Otherwise, two hold nothing up.
        if holding.len() < 3 && reach - along.start > SPAN && along.start < scan.sure_of_legs {
            return None;
        }
        if along.end - along.start < 0.25 {
            along.end = (along.start + TABLE_DEPTH).min(reach).max(along.end);
        }
        let outline = hull::around(holding.iter().copied(), OVERHANG);
        (!holding.is_empty()).then_some(Stretch { along, by: Ranger::Lidar, outline })
    }

    /// Whether something that is about `along` away could stand on a seat or a table, or be one.
    fn is_at_a_top(&self, along: f64) -> bool {
        let [near, far] = [along - 0.1, along + TABLE_DEPTH].map(|at| self.height(self.bottom, at));
        let slack = self.foot_error() * along;
        let (low, high) = (near.min(far) - slack, near.max(far) + slack);
        match self.shows_foot {
            true => TOPS.iter().any(|top| low < top.end && high > top.start),
            false => low < FURNITURE.0 && high > 0.1,
        }
    }

    /// On or against the `screen`; behind it, if there is room; or on a table before it that hardly shows.
    pub(super) fn shelf(&self, scan: &Scan, screen: Hit) -> Option<Stretch> {
        let height = self.height(self.bottom, screen.along);
        let is_behind = |hit: &Hit| hit.aside.abs() < 0.3 && hit.along > screen.along + FURNITURE.1;
        let depth = if scan.hits.iter().any(is_behind) { 2.0 * LONGEST_DOUBT } else { SHELF_DEPTH };
        let is_a_tables = |leg: &&Hit| {
            leg.aside.abs() < SPAN * 0.7 && (screen.along - SPAN..screen.along).contains(&leg.along)
        };
        let front = match scan.legs.iter().find(is_a_tables) {
            _ if height < TOPS[0].end + 0.05 => screen.along,
            Some(leg) => leg.along.min(screen.along - TABLE_DEPTH / 2.0),
            None if screen.along > scan.sure_of_legs => screen.along - TABLE_DEPTH,
            None => screen.along,
        };
        (height < FURNITURE.0).then_some(Stretch {
            along: front..screen.along + depth,
            ..Stretch::at(0.0, Ranger::Lidar)
        })
    }
}
