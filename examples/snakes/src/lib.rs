//! Snakes on a grid: each moves one cell a tick, and whoever eats the most apples wins.
//!
//! A command is one byte: 1 up, 2 right, 3 down or 4 left. The options are the number of ticks, or
//! nothing for a minute's worth. The result is `{"scores":[…],"winners":[…]}`.

use std::collections::VecDeque;

use tickseal_sim::{Body, Command, Game, Presence, Rng, Seat, Setup, Shape, StateHasher};

tickseal_sim::export_game!(Snakes);

const WIDTH: u8 = 28;
const HEIGHT: u8 = 20;
const APPLES: usize = 6;
const HATCHLING_LEN: u8 = 3;
/// How long a snake that has crashed is off the board.
const CRASH_TICKS: u8 = 15;
/// Up, right, down and left, so that opposites are two apart.
const STEPS: [(i8, i8); 4] = [(0, -1), (1, 0), (0, 1), (-1, 0)];
/// Where each seat's snake hatches, and its heading.
const NESTS: [(Cell, u8); 4] = [((2, 4), 1), ((25, 15), 3), ((23, 2), 2), ((4, 17), 0)];

type Cell = (u8, u8);

/// What a body in the view is.
#[derive(Clone, Copy)]
enum Kind {
    /// Its value is the number of ticks left.
    Board,
    /// Its value is the seat's score.
    Nest,
    Segment,
    Apple,
    /// An event.
    Bite,
    /// An event.
    Crash,
}

#[derive(Clone, Default)]
struct Snake {
    /// The head first. Empty while it is off the board.
    cells: VecDeque<Cell>,
    heading: u8,
    /// Segments that it has yet to grow.
    growth: u8,
    /// Ticks until it hatches.
    wait: u8,
    lives: u32,
    score: u32,
    has_left: bool,
}

/// The state of a match.
#[derive(Clone)]
pub struct Snakes {
    rng: Rng,
    snakes: Vec<Snake>,
    /// Each with a number that no other has had.
    apples: Vec<(u32, Cell)>,
    apples_grown: u32,
    ticks_left: u32,
    /// What happened in the last tick.
    events: Vec<Body>,
}

impl Game for Snakes {
    fn init(setup: &Setup<'_>) -> Result<Self, String> {
        if setup.seats > NESTS.len() {
            return Err(format!("snakes is for up to {} players", NESTS.len()));
        }
        let ticks_left = match setup.options.trim() {
            "" => Some(60_000_000 / setup.tick_micros),
            ticks => ticks.parse().ok().filter(|&ticks| ticks > 0),
        };
        let mut game = Self {
            rng: Rng::new(&setup.seed),
            snakes: vec![Snake::default(); setup.seats],
            apples: Vec::new(),
            apples_grown: 0,
            ticks_left: ticks_left.ok_or("the options are the number of ticks, such as 600")?,
            events: Vec::new(),
        };
        game.replenish();
        Ok(game)
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) {
        self.events.clear();
        for ((snake, command), &presence) in self.snakes.iter_mut().zip(commands).zip(presence) {
            snake.has_left = presence == Presence::Left;
            snake.advance(command);
        }
        // All are judged before any is removed, so that a head-on crash takes both.
        let crashed: Vec<_> = self.snakes.iter().map(|snake| self.has_crashed(snake)).collect();
        for (seat, snake) in Seat::all(crashed.len()).zip(&mut self.snakes) {
            let Some(&head) = snake.cells.front() else { continue };
            let event = |id, kind| Body { shape: Shape::Event, ..body(id, kind, Some(seat), head) };
            if crashed[seat.index()] || snake.has_left {
                self.events.push(event(snake.lives, Kind::Crash));
                snake.cells.clear();
                snake.wait = CRASH_TICKS;
            } else if let Some(index) = self.apples.iter().position(|&(_, cell)| cell == head) {
                self.events.push(event(self.apples.remove(index).0, Kind::Bite));
                snake.score += 1;
                snake.growth += 1;
            }
        }
        self.replenish();
        self.ticks_left -= 1;
    }

    fn hash(&self) -> u64 {
        let mut hasher = StateHasher::default();
        hasher.int(self.rng.draws()).int(self.ticks_left).int(self.apples_grown);
        for snake in &self.snakes {
            hasher.bytes(&[snake.heading, snake.growth, snake.wait, snake.has_left.into()]);
            hasher.int(snake.lives).int(snake.score).int(snake.cells.len() as u32);
            snake.cells.iter().for_each(|&(x, y)| _ = hasher.bytes(&[x, y]));
        }
        self.apples.iter().for_each(|&(number, (x, y))| _ = hasher.int(number).bytes(&[x, y]));
        hasher.finish()
    }

    fn result(&self) -> Option<String> {
        (self.ticks_left == 0).then(|| {
            let scores: Vec<_> = self.snakes.iter().map(|snake| snake.score).collect();
            let stayed = (0..scores.len()).filter(|&seat| !self.snakes[seat].has_left);
            let best = stayed.clone().map(|seat| scores[seat]).max();
            let winners: Vec<_> = stayed.filter(|&seat| Some(scores[seat]) == best).collect();
            format!(r#"{{"scores":{scores:?},"winners":{winners:?}}}"#).replace(' ', "")
        })
    }

    fn view(&self, bodies: &mut Vec<Body>) {
        let half = [f32::from(WIDTH) / 2.0, f32::from(HEIGHT) / 2.0];
        let board = body(0, Kind::Board, None, (0, 0));
        bodies.push(Body {
            position: half,
            half_extents: half,
            value: self.ticks_left as i32,
            ..board
        });
        for (seat, snake) in Seat::all(self.snakes.len()).zip(&self.snakes) {
            let nest = body(seat.0.into(), Kind::Nest, Some(seat), NESTS[seat.index()].0);
            bodies.push(Body { half_extents: [1.5; 2], value: snake.score as i32, ..nest });
        }
        for &(number, cell) in &self.apples {
            bodies.push(Body { shape: Shape::Circle, ..body(number, Kind::Apple, None, cell) });
        }
        for (seat, snake) in Seat::all(self.snakes.len()).zip(&self.snakes) {
            // A segment keeps its id and glides. One of the next life has another, and does not.
            let first = (snake.lives % 1024) << 12 | u32::from(seat.0) << 10;
            let segment = |(id, &cell)| body(id, Kind::Segment, Some(seat), cell);
            bodies.extend((first..).zip(&snake.cells).map(segment));
        }
        bodies.extend(&self.events);
    }
}

impl Snakes {
    fn segments_on(&self, cell: Cell) -> usize {
        self.snakes.iter().flat_map(|snake| &snake.cells).filter(|&&other| other == cell).count()
    }

    fn has_crashed(&self, snake: &Snake) -> bool {
        let is_fatal = |&(x, y): &Cell| x >= WIDTH || y >= HEIGHT || self.segments_on((x, y)) > 1;
        snake.cells.front().is_some_and(is_fatal)
    }

    /// Hatches the snakes that are due, and grows apples on free cells.
    fn replenish(&mut self) {
        for (seat, &(nest, heading)) in NESTS.iter().enumerate().take(self.snakes.len()) {
            let is_free = self.segments_on(nest) == 0;
            let snake = &mut self.snakes[seat];
            if is_free && snake.cells.is_empty() && snake.wait == 0 && !snake.has_left {
                snake.cells.push_back(nest);
                (snake.heading, snake.growth) = (heading, HATCHLING_LEN - 1);
                snake.lives += 1;
            }
        }
        // One try for each, so that a full board cannot make this loop for ever.
        for _ in self.apples.len()..APPLES {
            let cell = (self.rng.below(WIDTH.into()) as u8, self.rng.below(HEIGHT.into()) as u8);
            if self.segments_on(cell) == 0 && self.apples.iter().all(|apple| apple.1 != cell) {
                self.apples.push((self.apples_grown, cell));
                self.apples_grown += 1;
            }
        }
    }
}

impl Snake {
    fn advance(&mut self, command: &Command) {
        let Some(&(x, y)) = self.cells.front() else {
            self.wait = self.wait.saturating_sub(1);
            return;
        };
        // A command can be any bytes. What is no turn is ignored.
        if let &[turn @ 1..=4] = command.bytes()
            && (turn - 1) % 2 != self.heading % 2
        {
            self.heading = turn - 1;
        }
        let (dx, dy) = STEPS[usize::from(self.heading)];
        self.cells.push_front((x.wrapping_add_signed(dx), y.wrapping_add_signed(dy)));
        match self.growth {
            0 => _ = self.cells.pop_back(),
            _ => self.growth -= 1,
        }
    }
}

/// A square on a cell. `number` tells it from the others of its kind.
fn body(number: u32, kind: Kind, seat: Option<Seat>, (x, y): Cell) -> Body {
    Body {
        id: (kind as u32) << 24 | number,
        kind: kind as u16,
        shape: Shape::Box,
        seat,
        // A head that has gone over the top or the left edge has wrapped round.
        position: [x, y].map(|along| f32::from(along.cast_signed()) + 0.5),
        angle: 0.0,
        half_extents: [0.45; 2],
        value: 0,
    }
}
