//! The matching alone. `tests/queues.rs` has the queues as clients see them.

use std::collections::HashSet;
use std::time::Duration;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use tickseal_cluster::NodeId;

use super::matching::groups;
use super::{Ticket, TicketId};
use crate::ladders::{QueueRules, Window};

const NOW: Duration = Duration::from_secs(1000);

fn queue(teams: &[&[usize]]) -> QueueRules {
    let rules = json!({
        "mode": "refereed", "module": "script:x@1", "options": "", "tickMicros": 16_667, "deadlineMs": 400,
    });
    QueueRules {
        ladder: "ladder".into(),
        game: "x".into(),
        version: String::new(),
        rules: serde_json::from_value(rules).unwrap(),
        teams: teams.iter().map(|team| team.to_vec()).collect(),
        window: Window { start: 100.0, growth: 10.0 },
        show_up_seconds: 30,
        allow_devices: false,
        allow_watchers: false,
    }
}

/// From each player's rating, and the seconds that they have waited.
fn tickets(players: &[(i32, u64)]) -> Vec<Ticket> {
    let ticket = |(serial, &(rating, waited)): (u64, &(i32, u64))| Ticket {
        id: TicketId { node: NodeId(0), connection: serial, serial },
        user: serial.to_string(),
        name: String::new(),
        key: None,
        rating: rating.into(),
        since: NOW - Duration::from_secs(waited),
    };
    (0..).zip(players).map(ticket).collect()
}

/// Each group's ratings, by seat.
fn seated(queue: &QueueRules, players: &[(i32, u64)], seed: u64) -> Vec<Vec<i32>> {
    let (tickets, rng) = (tickets(players), &mut StdRng::seed_from_u64(seed));
    let ratings = |group: Vec<&Ticket>| group.iter().map(|ticket| ticket.rating as i32).collect();
    groups(tickets.iter().collect(), queue, NOW, rng).into_iter().map(ratings).collect()
}

fn duels(players: &[(i32, u64)]) -> Vec<Vec<i32>> {
    let mut groups = seated(&queue(&[&[0], &[1]]), players, 0);
    groups.iter_mut().for_each(|group| group.sort_unstable());
    groups
}

#[test]
fn whoever_has_waited_longest_gets_the_nearest_rating() {
    assert_eq!(duels(&[(1500, 1), (1510, 0), (1440, 2), (1360, 0)]), [[1440, 1500]]);
}

#[test]
fn the_wider_of_two_windows_decides() {
    assert!(duels(&[(1000, 19), (1300, 0)]).is_empty());
    assert_eq!(duels(&[(1000, 20), (1300, 0)]), [[1000, 1300]]);
}

#[test]
fn teams_are_balanced_whatever_their_seats_and_the_sign_of_the_ratings() {
    for (seed, base) in [(1, 1500), (2, -1500), (3, 0)] {
        let players = [0, 10, 50, 70].map(|more| (base + more, 0));
        let group = seated(&queue(&[&[0, 2], &[1, 3]]), &players, seed).remove(0);
        assert_eq!((group[0] + group[2] - group[1] - group[3]).abs(), 10, "{group:?}");
    }
}

#[test]
fn the_first_seat_goes_by_lot() {
    let first = |seed| seated(&queue(&[&[0], &[1]]), &[(1500, 5), (1400, 0)], seed)[0][0];
    assert_eq!((0..32).map(first).collect::<HashSet<_>>().len(), 2);
}

#[test]
fn groups_are_full_disjoint_and_within_a_window_and_leave_no_further_one() {
    for seed in 0..200 {
        let rng = &mut StdRng::seed_from_u64(seed);
        let size = rng.random_range(1..=6);
        let queue = QueueRules { teams: (0..size).map(|seat| vec![seat]).collect(), ..queue(&[]) };
        let players: Vec<_> = (0..rng.random_range(0..60))
            .map(|_| (rng.random_range(-500..3000), rng.random_range(0..30)))
            .collect();
        let tickets = tickets(&players);
        let reach = |chooser: &Ticket, others: &[&Ticket]| {
            let window = queue.window.after(NOW - chooser.since);
            others.iter().filter(|other| (other.rating - chooser.rating).abs() <= window).count()
        };
        let mut taken = HashSet::new();
        for group in groups(tickets.iter().collect(), &queue, NOW, rng) {
            assert_eq!(group.len(), size, "seed {seed}");
            assert!(group.iter().all(|ticket| taken.insert(ticket.id.serial)), "seed {seed}");
            assert!(group.iter().any(|chooser| reach(chooser, &group) == size), "seed {seed}");
        }
        let left: Vec<_> = tickets.iter().filter(|it| !taken.contains(&it.id.serial)).collect();
        assert!(left.iter().all(|chooser| reach(chooser, &left) < size), "seed {seed}");
    }
}
