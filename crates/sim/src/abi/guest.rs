//! The module's half of the ABI.

use super::records::MARKER;
use crate::record::Record;
use crate::view::{NO_SEAT, NO_VIEW};
use crate::{Command, Engine, Game, Native, Presence, Seat, Setup};

/// Makes this crate a game module, when it is built as a `cdylib` for `wasm32-unknown-unknown`.
///
/// ```text
/// tickseal_sim::export_game!(MyGame);
/// ```
#[macro_export]
macro_rules! export_game {
    ($game:ty $(, $export_for_seat:ident)*) => {
        #[cfg(target_arch = "wasm32")]
        const _: () = {
            ::std::thread_local! {
                static GUEST: ::std::cell::RefCell<$crate::abi::Guest<$game>> = Default::default();
            }
            #[unsafe(no_mangle)]
            extern "C" fn abi_version() -> u32 {
                <$game as $crate::Game>::ABI_VERSION
            }
            #[unsafe(no_mangle)]
            extern "C" fn buffer(len: usize) -> *mut u8 {
                GUEST.with_borrow_mut(|guest| guest.buffer(len).as_mut_ptr())
            }
            #[unsafe(no_mangle)]
            extern "C" fn init(seats: u32, tick_micros: u32) -> u32 {
                GUEST.with_borrow_mut(|guest| guest.init(seats, tick_micros))
            }
            #[unsafe(no_mangle)]
            extern "C" fn step() {
                GUEST.with_borrow_mut(|guest| guest.step())
            }
            #[unsafe(no_mangle)]
            extern "C" fn save(slot: u16) {
                GUEST.with_borrow_mut(|guest| guest.save(slot))
            }
            #[unsafe(no_mangle)]
            extern "C" fn load(slot: u16) {
                GUEST.with_borrow_mut(|guest| guest.load(slot))
            }
            #[unsafe(no_mangle)]
            extern "C" fn hash() -> u64 {
                GUEST.with_borrow_mut(|guest| guest.hash())
            }
            #[unsafe(no_mangle)]
            extern "C" fn result() -> u32 {
                GUEST.with_borrow_mut(|guest| guest.result())
            }
            #[unsafe(no_mangle)]
            extern "C" fn view() -> u32 {
                GUEST.with_borrow_mut(|guest| guest.view())
            }
            $(
                #[unsafe(no_mangle)]
                extern "C" fn $export_for_seat(seat: u32) -> u32 {
                    GUEST.with_borrow_mut(|guest| guest.$export_for_seat(seat))
                }
            )*
        };
    };
}

/// Makes this crate a module of ABI 2, when it is built as a `cdylib` for `wasm32-unknown-unknown`.
///
/// ```text
/// tickseal_sim::v2::export_game!(MyGame);
/// ```
#[doc(hidden)]
#[macro_export]
macro_rules! export_game_v2 {
    ($game:ty) => {
        $crate::export_game!($crate::v2::Seated<$game>, player_view, view_for);
    };
}

/// A host that breaks the ABI gets a trap.
const HOST_KEEPS_TO_ABI: &str = "the host keeps to the ABI";

/// The state behind a module's exports.
#[derive(Debug)]
pub struct Guest<G> {
    engine: Native<G>,
    buffer: Vec<u8>,
}

impl<G> Default for Guest<G> {
    fn default() -> Self {
        Self { engine: Native::default(), buffer: Vec::new() }
    }
}

#[expect(missing_docs, reason = "the ABI documents the exports")]
impl<G: Game> Guest<G> {
    pub fn buffer(&mut self, len: usize) -> &mut [u8] {
        self.buffer.resize(len, 0);
        &mut self.buffer
    }

    pub fn init(&mut self, seats: u32, tick_micros: u32) -> u32 {
        let (&seed, rest) = self.buffer.split_first_chunk().expect(HOST_KEEPS_TO_ABI);
        let end = rest.iter().position(|&byte| byte == MARKER);
        let (options, tail) = rest.split_at(end.unwrap_or(rest.len()));
        let options = str::from_utf8(options).expect(HOST_KEEPS_TO_ABI);
        let setup = Setup { seed, seats: seats as usize, tick_micros, options };
        match self.engine.start(&setup, &Record::decode_all(tail).expect(HOST_KEEPS_TO_ABI)) {
            Ok(()) => 0,
            Err(fault) if fault.0.is_empty() => self.answer("no reason given".into()),
            Err(fault) => self.answer(fault.0.into()),
        }
    }

    pub fn step(&mut self) {
        let (mut commands, mut presence) = (Vec::new(), Vec::new());
        let mut rest = self.buffer.as_slice();
        while let [state @ 0..=2, len, tail @ ..] = rest {
            let command;
            (command, rest) = tail.split_at(usize::from(*len));
            commands.push(Command::new(command).expect(HOST_KEEPS_TO_ABI));
            presence.push([Presence::Present, Presence::Away, Presence::Left][usize::from(*state)]);
        }
        let records = Record::decode_all(rest).expect(HOST_KEEPS_TO_ABI);
        self.engine.play(&commands, &presence, &records).expect(HOST_KEEPS_TO_ABI);
    }

    pub fn save(&mut self, slot: u16) {
        self.engine.save(slot).expect(HOST_KEEPS_TO_ABI);
    }

    pub fn load(&mut self, slot: u16) {
        self.engine.load(slot).expect(HOST_KEEPS_TO_ABI);
    }

    pub fn hash(&mut self) -> u64 {
        self.engine.hash().expect(HOST_KEEPS_TO_ABI)
    }

    pub fn result(&mut self) -> u32 {
        let result = self.engine.result().expect(HOST_KEEPS_TO_ABI);
        result.map_or(0, |result| self.answer(result.into()))
    }

    pub fn view(&mut self) -> u32 {
        let view = self.engine.view().expect(HOST_KEEPS_TO_ABI);
        self.answer(view)
    }

    pub fn player_view(&mut self, seat: u32) -> u32 {
        // The host checks the text, and gives a better reason than a trap would.
        let json = self.engine.game().expect(HOST_KEEPS_TO_ABI).json_seen_by(seat_of(seat));
        json.map_or(0, |json| self.answer(json.into()))
    }

    pub fn view_for(&mut self, seat: u32) -> u32 {
        let view = self.engine.view_for(seat_of(seat)).expect(HOST_KEEPS_TO_ABI);
        view.map_or(NO_VIEW, |view| self.answer(view))
    }

    fn answer(&mut self, bytes: Vec<u8>) -> u32 {
        self.buffer = bytes;
        self.buffer.len() as u32
    }
}

fn seat_of(number: u32) -> Option<Seat> {
    (number < NO_SEAT.into()).then_some(Seat(number as u8))
}
