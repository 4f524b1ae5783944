//! Ranging with no depth, by the floor and the lidar.
//!
//! The floor is wrong for whatever is off it. The lidar sees one plane, so it is wrong for what lies
//! under that or stands above it. Each says where the thing could be, and a distance is given only
//! if all that is left lies close together.

mod furniture;
mod scan;
mod size;
mod standing;

use std::ops::Range;

use glam::{DVec2, DVec3, Vec3Swizzles};
use protocol::sight::{Ranger, Sweep};
use space::hull;

pub use self::size::BySize;
use self::{
    furniture::SHELF_DEPTH,
    scan::{Hit, Part, Scan},
};

/// The radians by which a camera's tilt may be off, and the share of its size by which a box's edge may.
const TILT_ERROR: f64 = 0.015;
const BOX_ERROR: f64 = 0.08;
/// The floor alone is believed as far as the tilt's error comes to this many metres.
const FLOOR_ERROR: f64 = 0.35;
/// Beyond this many of the camera's heights, the floor is seen too flat to measure by at all.
const FLOOR_REACH: f64 = 12.0;
/// The middle of a stretch of this many metres is near enough to all of it.
const LONGEST_DOUBT: f64 = 0.9;
/// In metres: how far apart two legs of a chair or a table may be, and what overhangs them.
const SPAN: f64 = 1.7;
const OVERHANG: f64 = 0.1;
/// How many metres behind a small thing, and behind what may be a wall, floor is believed to be.
const BEHIND_A_THING: f64 = 2.0;
const BEHIND_A_WALL: f64 = 0.4;
/// In metres, along a line of sight.
const STEP: f64 = 0.03;

/// A box or a point in a picture, over the ground. Its slopes are in metres for each metre along `way`.
pub struct Sight {
    pub from: DVec3,
    pub way: DVec2,
    /// To each side.
    pub spread: f64,
    pub top: f64,
    pub bottom: f64,
    /// If not, the thing goes on below `bottom`.
    pub shows_foot: bool,
    /// Out of the picture, to the left and to the right.
    pub goes_on: [bool; 2],
}

/// What the finder and an earlier view add.
#[derive(Clone, Copy, Default)]
pub struct Hints<'a> {
    /// The distance by another view.
    pub crossing: Option<f64>,
    pub by_size: Option<BySize>,
    /// The outlines of what it seems to stand on.
    pub holders: &'a [Vec<DVec2>],
    /// The finder has looked, and shows nothing under its foot but the floor.
    pub stands_free: bool,
}

#[derive(Debug)]
pub enum Verdict {
    /// With the `outline` of what it covers, or stands on, that the lidar does not see.
    At {
        position: DVec2,
        by: Ranger,
        outline: Vec<DVec2>,
    },
    Unsure {
        nearest: f64,
        outline: Vec<DVec2>,
    },
}

/// Where a thing could be.
struct Stretch {
    along: Range<f64>,
    by: Ranger,
    outline: Vec<DVec2>,
}

impl Sight {
    pub fn judge(&self, lidar: Option<&Sweep>, hints: Hints) -> Verdict {
        let scan = self.scan(lidar);
        let verdict = self.weigh(&scan, hints);
        if matches!(verdict, Verdict::At { .. }) || hints.holders.is_empty() {
            return verdict;
        }
        // What seems to hold it up may only be behind it, and a table's box takes in its neighbours.
        match self.weigh(&scan, Hints { holders: &[], ..hints }) {
            alone @ Verdict::At { position, .. }
                if hints.by_size.is_some() || !self.is_raised(position) =>
            {
                alone
            }
            _ => verdict,
        }
    }

    fn weigh(&self, scan: &Scan, hints: Hints) -> Verdict {
        let Hints { crossing, by_size, holders, stands_free } = hints;
        let is_its_size = |along: f64| by_size.is_none_or(|size| size.allows(along));
        let crossing = crossing.filter(|along| is_its_size(*along));
        let standing = self.standing(scan).filter(|hit| is_its_size(hit.along));
        let screen = self.screen(scan).filter(|screen| screen.along < self.floor_range().start);
        let reach = screen.or(standing).map_or(self.floor_at(self.bottom), |hit| hit.along);
        // A cupboard that is as wide as the box holds the thing up, or is the thing.
        let fits = |face: Hit| self.spread * face.along > 0.2 && self.is_filled(scan, &face);
        let over = holders.iter().filter_map(|outline| self.over(outline)).reduce(Stretch::with);
        // Any two legs to its sides could be a table's.
        let is_on_the_floor = stands_free && self.foot().is_some_and(|along| along <= reach + 0.3);
        let table = over.or_else(|| self.table(scan, reach).filter(|_| !is_on_the_floor));
        let table = table.filter(|_| !screen.or(standing).is_some_and(fits));
        if let Some(hit) = standing {
            let is_in_doubt =
                table.as_ref().is_some_and(|table| table.along.start < hit.along - 0.5)
                    && (self.is_a_point() || (hit.part == Part::Bulk && self.shows_foot));
            if !is_in_doubt && crossing.is_none_or(|along| (along - hit.along).abs() < 1.0) {
                return self.around(scan, hit);
            }
        }
        let is_walled_off = screen.is_some_and(|screen| screen.part == Part::Bulk);
        let floor = match standing {
            Some(hit) => Some(Stretch::at(hit.along, Ranger::Lidar)),
            None if is_walled_off => None,
            None => self.on_floor(scan),
        };
        let shelf = screen.filter(|_| table.is_none()).and_then(|screen| self.shelf(scan, screen));
        let outline = table.as_ref().map(|table| table.outline.clone()).unwrap_or_default();
        let places: Vec<_> = [table, shelf, floor].into_iter().flatten().collect();
        let nearest = places.iter().map(|place| place.along.start).fold(reach, f64::min);
        let places = match by_size.filter(|_| crossing.is_none()) {
            Some(size) => size.narrow(places),
            None => places,
        };
        self.choose(places, crossing)
            .unwrap_or(Verdict::Unsure { nearest: nearest.min(3.0), outline })
    }

    /// The distance of the floor under the box, if that can be measured.
    pub fn foot(&self) -> Option<f64> {
        let distance = self.floor_at(self.bottom);
        (self.shows_foot && distance < FLOOR_REACH * self.from.z).then_some(distance)
    }

    /// A robot that is sent to a spot beyond a wall would search the whole home for a way there.
    pub fn open_floor(&self, lidar: Option<&Sweep>) -> Option<f64> {
        let distance = self.floor_at(self.bottom);
        let hides = |hit: &Hit| {
            let depth = if hit.part == Part::Bulk { BEHIND_A_WALL } else { BEHIND_A_THING };
            self.is_within(hit, 0.0) && hit.along + depth < distance
        };
        (distance < FLOOR_REACH * self.from.z && !self.scan(lidar).hits.iter().any(hides))
            .then_some(distance)
    }

    fn choose(&self, places: Vec<Stretch>, crossing: Option<f64>) -> Option<Verdict> {
        let at = |along, by, outline| Verdict::At { position: self.at(along), by, outline };
        if let Some(along) = crossing {
            let holds =
                |place: &Stretch| (place.along.start - 0.3..place.along.end + 0.3).contains(&along);
            let outline = places.into_iter().find(holds).map(|place| place.outline);
            return Some(at(along, Ranger::Parallax, outline.unwrap_or_default()));
        }
        let end = places.iter().map(|place| place.along.end).reduce(f64::max)?;
        let mut first =
            places.into_iter().min_by(|a, b| a.along.start.total_cmp(&b.along.start))?;
        if end - first.along.start > SHELF_DEPTH + 0.01 {
            // What it stands on may begin before the nearest that it could be.
            let ends = [first.along.start, end].map(|along| self.at(along));
            first.outline.extend(hull::around(ends, 2.0 * OVERHANG));
            first.outline = hull::around(first.outline, 0.0);
        }
        (end - first.along.start <= LONGEST_DOUBT)
            .then(|| at(first.along.start.midpoint(end), first.by, first.outline))
    }

    fn on_floor(&self, scan: &Scan) -> Option<Stretch> {
        let distance = self.floor_at(self.bottom);
        let error = TILT_ERROR * (distance * distance / self.from.z + self.from.z);
        if !distance.is_finite() {
            return None;
        }
        // It may be anywhere short of that.
        if error > FLOOR_ERROR || (!self.shows_foot && self.height(self.top, distance) > scan.plane)
        {
            return Some(Stretch {
                along: distance / 2.0..distance + 1.0,
                ..Stretch::at(0.0, Ranger::Floor)
            });
        }
        let half = (self.spread * distance).clamp(0.1, 0.3);
        let outline = hull::around([self.at(distance + half)], half);
        Some(Stretch {
            outline,
            ..Stretch::at(distance + self.spread * distance / 3.0, Ranger::Floor)
        })
    }

    fn is_a_point(&self) -> bool {
        self.top == self.bottom
    }

    /// In that `share` of the box's width, allowing for the gaps between beams.
    fn is_within(&self, hit: &Hit, share: f64) -> bool {
        hit.aside.abs() < 0.03 + (0.012 + self.spread * share) * hit.along
    }

    fn foot_error(&self) -> f64 {
        TILT_ERROR + BOX_ERROR * (self.top - self.bottom)
    }

    fn floor_range(&self) -> Range<f64> {
        self.floor_at(self.bottom - self.foot_error())
            ..self.floor_at(self.bottom + self.foot_error())
    }

    /// Infinite above the horizon.
    fn floor_at(&self, slope: f64) -> f64 {
        if slope < 0.0 { self.from.z / -slope } else { f64::INFINITY }
    }

    fn height(&self, slope: f64, along: f64) -> f64 {
        self.from.z + slope * along
    }

    fn at(&self, along: f64) -> DVec2 {
        self.from.xy() + self.way * along
    }
}

impl Stretch {
    fn at(along: f64, by: Ranger) -> Self {
        Self { along: along..along, by, outline: Vec::new() }
    }

    fn with(self, other: Self) -> Self {
        let along = self.along.start.min(other.along.start)..self.along.end.max(other.along.end);
        Self { along, ..self }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const CAMERA: DVec3 = DVec3::new(0.0, 0.0, 0.83);

    /// Half a degree apart, in a room whose far wall is at `wall`, with round things by middle and radius.
    fn sweep(wall: f64, things: &[(f64, f64, f64)]) -> Sweep {
        let hit = |beam: i32| {
            let way = DVec2::from_angle(f64::from(beam).to_radians() / 2.0);
            let ranges = things.iter().filter_map(|&(x, y, radius)| {
                let (along, aside) = (way.dot((x, y).into()), way.perp_dot((x, y).into()));
                (aside.abs() < radius).then(|| along - (radius * radius - aside * aside).sqrt())
            });
            way * ranges.fold(wall / way.x, f64::min)
        };
        Sweep { origin: DVec3::Z * 0.25, hits: (-80..=80).map(hit).collect() }
    }

    fn legs(front: f64, back: f64, aside: f64) -> Vec<(f64, f64, f64)> {
        [front, back].into_iter().flat_map(|x| [(x, aside, 0.015), (x, -aside, 0.015)]).collect()
    }

    /// Of a thing that is `width` across and straight ahead, between two heights.
    fn boxed(distance: f64, width: f64, heights: Range<f64>) -> Sight {
        let [bottom, top] = [heights.start, heights.end].map(|z| (z - CAMERA.z) / distance);
        let spread = width / 2.0 / distance;
        Sight {
            from: CAMERA,
            way: DVec2::X,
            spread,
            top,
            bottom,
            shows_foot: width > 0.0,
            goes_on: [false; 2],
        }
    }

    /// In decimetres, with the witness, and whether its outline covers `under`.
    fn judged(sight: Sight, lidar: &Sweep, under: f64) -> Option<(f64, Ranger, bool)> {
        let Verdict::At { position, by, outline } = sight.judge(Some(lidar), Hints::default())
        else {
            return None;
        };
        Some(((position.x * 10.0).round(), by, hull::contains(&outline, DVec2::X * under)))
    }

    #[test]
    fn a_chair_is_at_its_legs_and_not_at_the_wall_between_them() {
        let room = sweep(2.7, &legs(2.0, 2.4, 0.2));
        assert_eq!(
            judged(boxed(2.0, 0.45, 0.0..0.9), &room, 2.3),
            Some((20.0, Ranger::Lidar, true))
        );
        assert_eq!(judged(boxed(2.2, 0.0, 0.3..0.3), &room, 2.3).map(|it| it.0), Some(23.0));
    }

    #[test]
    fn a_mug_is_over_its_table_unless_that_is_too_deep_to_tell() {
        let mug = || boxed(1.8, 0.1, 0.74..0.84);
        let [small, long] = [2.1, 2.8].map(|back| sweep(5.0, &legs(1.5, back, 0.5)));
        assert_eq!(judged(mug(), &small, 1.5), Some((18.0, Ranger::Lidar, true)));
        assert_eq!(judged(mug(), &long, 1.5), None);
        let hints = Hints { crossing: Some(1.8), ..Hints::default() };
        let Verdict::At { position, by, outline } = mug().judge(Some(&long), hints) else {
            panic!("a second view settles it");
        };
        assert!(
            position.x == 1.8 && by == Ranger::Parallax && hull::contains(&outline, DVec2::X * 2.7)
        );
    }

    #[test]
    fn a_table_covers_its_own_legs_and_those_out_of_the_picture_but_no_others() {
        let things = [legs(2.0, 2.7, 0.6), vec![(2.3, -1.1, 0.015), (4.2, 0.0, 0.015)]].concat();
        let covers = |width, goes_on| {
            let table = Sight { goes_on, ..boxed(2.0, width, 0.0..0.75) };
            let outline = table.cover(Some(&sweep(6.0, &things)));
            [(2.6, 0.0), (2.3, -0.9), (3.5, 0.0)].map(|at| hull::contains(&outline, at.into()))
        };
        assert_eq!(covers(1.3, [false; 2]), [true, false, false]);
        assert_eq!(covers(1.3, [false, true]), [true, true, false]);
        let stranger = sweep(6.0, &[legs(2.0, 2.7, 0.6), vec![(1.2, -1.0, 0.015)]].concat());
        let cut_off = Sight { goes_on: [false, true], ..boxed(2.0, 1.3, 0.0..0.75) };
        assert!(!hull::contains(&cut_off.cover(Some(&stranger)), (1.6, -0.7).into()));
    }

    #[test]
    fn a_mug_is_over_the_table_that_the_finder_shows_though_the_lidar_misses_its_legs() {
        let (mug, room) = (boxed(1.8, 0.1, 0.74..0.84), sweep(5.0, &[]));
        let table = hull::around([1.5, 2.1].map(|x| DVec2::X * x), OVERHANG);
        assert!(
            mug.could_stand_on(&table)
                && !boxed(3.0, 0.1, 0.0..0.1).could_stand_on(&hull::around([DVec2::X * 2.8], 0.3))
        );
        let verdict = mug.judge(Some(&room), Hints { holders: &[table], ..Hints::default() });
        assert!(matches!(verdict, Verdict::At { position, .. } if (position.x - 1.8).abs() < 0.1));
    }

    #[test]
    fn a_mugs_size_tells_where_on_a_long_table_it_is_and_doubts_a_place_that_it_does_not_fit() {
        let at = |mug: Sight, lidar: &Sweep| {
            let by_size = BySize::new(&mug, finder::Stature { metres: 0.1, spread: 0.12 });
            match mug.judge(Some(lidar), Hints { by_size, ..Hints::default() }) {
                Verdict::At { position, .. } => Some(position.x),
                Verdict::Unsure { .. } => None,
            }
        };
        let mug = || boxed(1.8, 0.1, 0.74..0.84);
        assert!((at(mug(), &sweep(5.0, &legs(1.5, 2.8, 0.5))).unwrap() - 1.8).abs() < 0.15);
        // The table's legs are hidden, so that the lidar puts it against the wall.
        let wall = sweep(2.45, &[]);
        assert_eq!(judged(mug(), &wall, 0.0).map(|it| it.0), Some(26.0));
        assert_eq!(at(mug(), &wall), None);
    }

    #[test]
    fn what_is_under_the_lidar_is_on_the_floor_as_far_as_that_is_steep_enough() {
        let shoe =
            |distance| judged(boxed(distance, 0.1, 0.0..0.1), &sweep(9.0, &[]), distance + 0.1);
        assert_eq!([shoe(2.0), shoe(6.0)], [Some((20.0, Ranger::Floor, true)), None]);
    }

    #[test]
    fn legs_to_each_side_of_a_shoe_are_no_table_if_the_finder_shows_none() {
        let (shoe, room) = (boxed(2.0, 0.25, 0.0..0.1), sweep(2.3, &legs(1.0, 1.3, 0.5)));
        let at = |stands_free| match shoe
            .judge(Some(&room), Hints { stands_free, ..Hints::default() })
        {
            Verdict::At { position, .. } => Some((position.x * 10.0).round()),
            Verdict::Unsure { .. } => None,
        };
        assert_eq!([at(false), at(true)], [None, Some(20.0)]);
    }

    #[test]
    fn a_thing_is_not_put_at_what_stands_before_it() {
        let room = sweep(6.0, &[(1.5, 0.0, 0.15), (3.2, 0.0, 0.2)]);
        assert_eq!(judged(boxed(3.0, 0.4, 0.3..1.5), &room, 0.0), None);
        let beside = sweep(6.0, &[(1.5, 0.2, 0.12), (3.2, 0.0, 0.2)]);
        assert_eq!(judged(boxed(3.0, 0.4, 0.0..1.5), &beside, 0.0).map(|it| it.0), Some(30.0));
    }
}
