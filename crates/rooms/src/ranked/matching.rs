//! Forms groups of players with near ratings, and gives them seats. No I/O.

use std::collections::BTreeSet;
use std::time::Duration;

use rand::Rng;
use rand::seq::SliceRandom;

use super::ticket::Ticket;
use crate::ladders::QueueRules;

/// The groups that can be formed at `now`, each in the order of its seats. No two of `tickets` may
/// have the same user.
///
/// Whoever has waited longest chooses first, and takes the nearest ratings within their own window.
/// So a long wait ends as soon as anybody suitable comes, however narrow the newcomer's window is.
pub(super) fn groups<'a>(
    mut tickets: Vec<&'a Ticket>,
    rules: &QueueRules,
    now: Duration,
    rng: &mut impl Rng,
) -> Vec<Vec<&'a Ticket>> {
    tickets.sort_unstable_by(|a, b| a.rating.total_cmp(&b.rating).then(a.age().cmp(&b.age())));
    let mut free: BTreeSet<usize> = (0..tickets.len()).collect();
    let mut choosers: Vec<usize> = (0..tickets.len()).collect();
    choosers.sort_unstable_by_key(|&index| tickets[index].age());

    let mut groups = Vec::new();
    for chooser in choosers {
        if !free.contains(&chooser) {
            continue;
        }
        let window = rules.window.after(now.saturating_sub(tickets[chooser].since));
        let distance = |index: usize| (tickets[index].rating - tickets[chooser].rating).abs();
        let chosen: Vec<usize> = nearest_first(&free, chooser, distance)
            .take_while(|&index| index == chooser || distance(index) <= window)
            .take(rules.size())
            .collect();
        if chosen.len() == rules.size() {
            for index in &chosen {
                free.remove(index);
            }
            let group = chosen.into_iter().map(|index| tickets[index]).collect();
            groups.push(by_seat(group, &rules.teams, rng));
        }
    }
    groups
}

/// `centre`, and then the rest of `free` by their distance from it.
fn nearest_first(
    free: &BTreeSet<usize>,
    centre: usize,
    distance: impl Fn(usize) -> f64,
) -> impl Iterator<Item = usize> {
    let mut below = free.range(..centre).rev().copied().peekable();
    let mut above = free.range(centre..).copied().peekable();
    std::iter::from_fn(move || match (below.peek(), above.peek()) {
        (Some(&low), Some(&high)) if distance(low) < distance(high) => below.next(),
        (_, Some(_)) => above.next(),
        (_, None) => below.next(),
    })
}

/// The strongest player who is left joins the weakest team that has room. Ties go by lot, since a
/// seat may have an advantage, such as the first move.
fn by_seat<'a>(
    mut group: Vec<&'a Ticket>,
    teams: &[Vec<usize>],
    rng: &mut impl Rng,
) -> Vec<&'a Ticket> {
    group.sort_by(|a, b| b.rating.total_cmp(&a.rating));
    let lowest = group.last().map_or(0.0, |ticket| ticket.rating);
    let mut teams: Vec<(f64, Vec<usize>)> = teams.iter().map(|team| (0.0, team.clone())).collect();
    teams.shuffle(rng);
    for (_, seats) in &mut teams {
        seats.shuffle(rng);
    }
    let mut seated = Vec::with_capacity(group.len());
    for ticket in group {
        let open = teams.iter_mut().filter(|(_, seats)| !seats.is_empty());
        if let Some((strength, seats)) = open.min_by(|a, b| a.0.total_cmp(&b.0)) {
            // A rating may be negative, and a player must never make a team look weaker.
            *strength += ticket.rating - lowest;
            seated.push((seats.pop(), ticket));
        }
    }
    seated.sort_unstable_by_key(|&(seat, _)| seat);
    seated.into_iter().map(|(_, ticket)| ticket).collect()
}
