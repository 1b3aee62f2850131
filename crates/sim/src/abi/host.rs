//! The caller's half of the ABI.

use super::{LATEST_VERSION, MAX_BODIES, MAX_PLAYER_VIEW_BYTES, MAX_RESULT_BYTES, VERSION};
use crate::engine::{records_of_start, records_of_step};
use crate::format::{Entry, Start};
use crate::record::Record;
use crate::view::{NO_SEAT, NO_VIEW, check_player_view};
use crate::{Body, Command, Engine, Fault, Presence, Seat, Setup, body_data};

/// An instance of a module in some wasm runtime. All methods but `write` and `read` call the export
/// of the same name.
#[expect(missing_docs, reason = "the ABI documents the exports")]
pub trait Exports {
    /// Calls `buffer` and copies `bytes` there.
    fn write(&mut self, bytes: &[u8]) -> Result<(), Fault>;
    /// Calls `buffer` and copies `len` bytes from there.
    fn read(&mut self, len: u32) -> Result<Vec<u8>, Fault>;
    fn abi_version(&mut self) -> Result<u32, Fault>;
    fn init(&mut self, seats: u32, tick_micros: u32) -> Result<u32, Fault>;
    fn step(&mut self) -> Result<(), Fault>;
    fn save(&mut self, slot: u32) -> Result<(), Fault>;
    fn load(&mut self, slot: u32) -> Result<(), Fault>;
    fn hash(&mut self) -> Result<u64, Fault>;
    fn result(&mut self) -> Result<u32, Fault>;
    fn view(&mut self) -> Result<u32, Fault>;
    /// `None` without that export, which is optional.
    fn player_view(&mut self, _seat: u32) -> Result<Option<u32>, Fault> {
        Ok(None)
    }
    /// `None` without that export, which is optional.
    fn view_for(&mut self, _seat: u32) -> Result<Option<u32>, Fault> {
        Ok(None)
    }
    /// `None` without that export, which is not part of a module's ABI. See `Engine::events`.
    #[doc(hidden)]
    fn events(&mut self) -> Result<Option<u32>, Fault> {
        Ok(None)
    }
}

/// A module as an [`Engine`].
#[derive(Debug)]
pub struct Host<X>(pub X);

impl<X: Exports> Host<X> {
    /// Whether the module has an ABI that this host plays.
    pub fn check_version(&mut self) -> Result<(), Fault> {
        self.version().map(drop)
    }

    /// The module's ABI, if this host plays it.
    #[doc(hidden)]
    pub fn version(&mut self) -> Result<u32, Fault> {
        match self.0.abi_version()? {
            version @ VERSION..=LATEST_VERSION => Ok(version),
            other => Err(Fault(format!(
                "the module has ABI {other}; this host plays {VERSION} to {LATEST_VERSION}"
            ))),
        }
    }

    fn start(&mut self, setup: &Setup<'_>, records: &[Record]) -> Result<(), Fault> {
        let mut bytes = [&setup.seed, setup.options.as_bytes()].concat();
        Record::encode_all(records, &mut bytes);
        self.0.write(&bytes)?;
        let refusal = self.0.init(setup.seats as u32, setup.tick_micros)?;
        self.text("refusal", refusal, MAX_RESULT_BYTES)?
            .map_or(Ok(()), |refusal| Err(Fault(refusal)))
    }

    fn read(&mut self, what: &str, len: u32, limit: usize) -> Result<Vec<u8>, Fault> {
        if len as usize > limit {
            return Err(Fault(format!("the game's {what} has {len} bytes; the limit is {limit}")));
        }
        self.0.read(len)
    }

    /// The text that a call left in the buffer, given what the call returned.
    fn text(&mut self, what: &str, len: u32, limit: usize) -> Result<Option<String>, Fault> {
        if len == 0 {
            return Ok(None);
        }
        let text = String::from_utf8(self.read(what, len, limit)?);
        text.map(Some).map_err(|_| Fault(format!("the game's {what} is not UTF-8")))
    }

    /// The view that a call left in the buffer, given what the call returned.
    fn bodies(&mut self, len: u32) -> Result<Vec<u8>, Fault> {
        if !(len as usize).is_multiple_of(Body::ENCODED_LEN) {
            let size = Body::ENCODED_LEN;
            return Err(Fault(format!("the game's view has {len} bytes, and a body has {size}")));
        }
        let view = self.read("view", len, MAX_BODIES * Body::ENCODED_LEN)?;
        let (len, limit) = (body_data::split(&view).1.len(), body_data::MAX_BYTES);
        if len > limit + Body::ENCODED_LEN {
            return Err(Fault(format!("the bodies' data has {len} bytes; the limit is {limit}")));
        }
        Ok(view)
    }
}

impl<X: Exports> Engine for Host<X> {
    fn init(&mut self, setup: &Setup<'_>) -> Result<(), Fault> {
        self.check_version()?;
        self.start(setup, &[])
    }

    fn abi_version(&mut self) -> Result<u32, Fault> {
        self.version()
    }

    fn init_with(&mut self, start: &Start<'_>) -> Result<(), Fault> {
        let records = records_of_start(self.version()?, start)?;
        self.start(&start.setup, &records)
    }

    fn step(&mut self, commands: &[Command], presence: &[Presence]) -> Result<(), Fault> {
        self.step_with(commands, presence, &[])
    }

    fn step_with(
        &mut self,
        commands: &[Command],
        presence: &[Presence],
        entries: &[Entry],
    ) -> Result<(), Fault> {
        let mut bytes = Vec::with_capacity(commands.len() * (2 + Command::MAX_LEN));
        for (command, &presence) in commands.iter().zip(presence) {
            bytes.extend([presence as u8, command.bytes().len() as u8]);
            bytes.extend(command.bytes());
        }
        if !entries.is_empty() {
            Record::encode_all(&records_of_step(self.version()?, entries)?, &mut bytes);
        }
        self.0.write(&bytes)?;
        self.0.step()
    }

    fn save(&mut self, slot: u16) -> Result<(), Fault> {
        self.0.save(slot.into())
    }

    fn load(&mut self, slot: u16) -> Result<(), Fault> {
        self.0.load(slot.into())
    }

    fn hash(&mut self) -> Result<u64, Fault> {
        self.0.hash()
    }

    fn result(&mut self) -> Result<Option<String>, Fault> {
        let len = self.0.result()?;
        self.text("result", len, MAX_RESULT_BYTES)
    }

    fn view(&mut self) -> Result<Vec<u8>, Fault> {
        let len = self.0.view()?;
        self.bodies(len)
    }

    fn player_view(&mut self, seat: Option<Seat>) -> Result<Option<String>, Fault> {
        if self.version()? == VERSION {
            return Ok(None);
        }
        let len = self.0.player_view(seat_number(seat))?.unwrap_or(0);
        self.text("player view", len, MAX_PLAYER_VIEW_BYTES)?.map(check_player_view).transpose()
    }

    fn view_for(&mut self, seat: Option<Seat>) -> Result<Option<Vec<u8>>, Fault> {
        // A module of ABI 1 may export anything under these names.
        if self.version()? == VERSION {
            return Ok(None);
        }
        let len = self.0.view_for(seat_number(seat))?.filter(|&len| len != NO_VIEW);
        len.map(|len| self.bodies(len)).transpose()
    }

    fn events(&mut self) -> Result<Option<Vec<u8>>, Fault> {
        self.0.events()?.map(|len| self.bodies(len)).transpose()
    }
}

fn seat_number(seat: Option<Seat>) -> u32 {
    seat.map_or(NO_SEAT, |seat| seat.0).into()
}
