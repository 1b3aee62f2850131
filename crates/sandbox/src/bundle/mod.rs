//! A TypeScript game as one file of JavaScript, which `docs/reference/bundles.md` specifies.
//!
//! A bundle is evaluated once, in an instance of one of the `builds` of QuickJS. Every match then
//! starts from a copy of that `image`. A `failure` is traced to its line by the `source_map`.

mod builds;
mod failure;
mod image;
mod source_map;

use tickseal_sim::format::GameId;
use tickseal_sim::{Command, Fault};
use wasmtime::{TypedFunc, WasmParams, WasmResults};

pub(crate) use self::builds::Builds;
pub use self::builds::{BUILDS, CURRENT_BUILD};
use self::image::Image;
use self::source_map::SourceMap;
use crate::limits::{BUNDLE_FUEL, MAX_IMAGE_BYTES};
use crate::meter::Meter;

const BYTE_ORDER_MARK: &str = "\u{feff}";
/// The first line is this, and the number of the format.
const MARK: &str = "// tickseal bundle ";
const FORMAT: &str = "1";

/// Whether a file calls itself a bundle. Its first 64 bytes are enough to tell.
pub fn is_bundle(start: &[u8]) -> bool {
    start.strip_prefix(BYTE_ORDER_MARK.as_bytes()).unwrap_or(start).starts_with(MARK.as_bytes())
}

/// A bundle that has been evaluated.
#[derive(Debug)]
pub(crate) struct Bundle {
    pub(crate) id: GameId,
    pub(crate) command_bytes: Option<usize>,
    quickjs: wasmtime::Module,
    image: Image,
    source_map: SourceMap,
}

impl Bundle {
    /// `quickjs` is not called for a file that can be refused unread.
    pub(crate) fn evaluate(
        file: &[u8],
        quickjs: impl FnOnce() -> Result<wasmtime::Module, Fault>,
    ) -> Result<Self, Fault> {
        let (code, source_map) = SourceMap::split(text_of(file)?);
        let quickjs = quickjs()?;
        let mut meter = Meter::instantiate(&quickjs, &BUNDLE_FUEL)?;
        let (id, command_bytes) = run(&mut meter, code)
            .map_err(|fault| failure::explain(&mut meter, fault, &source_map))?;
        if meter.memory().len() > MAX_IMAGE_BYTES {
            return Err(Fault(format!(
                "it takes over {} MiB of memory before any match starts: make large data in `init`",
                MAX_IMAGE_BYTES >> 20
            )));
        }
        let image = Image::of(meter.memory(), Meter::instantiate(&quickjs, &BUNDLE_FUEL)?.memory());
        let (id, command_bytes) = (script_id(&id)?, command_length(command_bytes)?);
        Ok(Self { id, command_bytes, quickjs, image, source_map })
    }

    /// QuickJS as it was when it had evaluated the bundle.
    pub(crate) fn instantiate(&self) -> Result<Meter, Fault> {
        let mut meter = Meter::instantiate(&self.quickjs, &BUNDLE_FUEL)?;
        self.image.copy_into(&mut meter)?;
        Ok(meter)
    }

    /// Gives a fault of one of its instances the game's own words and line.
    pub(crate) fn explain(&self, instance: &mut Meter, fault: Fault) -> Fault {
        failure::explain(instance, fault, &self.source_map)
    }

    pub(crate) fn size(&self) -> usize {
        self.image.size() + self.source_map.size()
    }
}

fn text_of(file: &[u8]) -> Result<&str, Fault> {
    let text = str::from_utf8(file).map_err(|error| {
        let line = file[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
        Fault(format!("line {line} is not UTF-8: make the bundle again with tickseal-bundle"))
    })?;
    let text = text.trim_start_matches(BYTE_ORDER_MARK);
    match text.lines().next().and_then(|line| line.strip_prefix(MARK)).map(str::trim_end) {
        Some(FORMAT) => Ok(text),
        _ => Err(Fault(format!(
            "its first line is not `{MARK}{FORMAT}`, the only format that this tickseal reads: \
             upgrade it"
        ))),
    }
}

/// Gives the `id` and the `commandBytes` of the bundle's export.
fn run(quickjs: &mut Meter, code: &str) -> Result<(String, i32), Fault> {
    call::<(), ()>(quickjs, "prepare", ())?;
    let len = code.len() as u32;
    let address = call(quickjs, "buffer", len)?;
    quickjs.bytes_at(address, len)?.copy_from_slice(code.as_bytes());
    let len = call(quickjs, "evaluate", ())?;
    let address = call(quickjs, "buffer", len)?;
    let id = String::from_utf8_lossy(quickjs.bytes_at(address, len)?).into_owned();
    Ok((id, call(quickjs, "command_bytes", ())?))
}

fn call<P: WasmParams, R: WasmResults>(
    quickjs: &mut Meter,
    name: &str,
    params: P,
) -> Result<R, Fault> {
    let function: TypedFunc<P, R> = quickjs.export(name, "")?;
    quickjs.start(&function, params)
}

fn script_id(id: &str) -> Result<GameId, Fault> {
    id.parse().ok().filter(|id| matches!(id, GameId::Script(_))).ok_or_else(|| {
        Fault("its id is not script:NAME@VERSION, in up to 64 printable ASCII characters".into())
    })
}

/// It is negative for a game that declares no input.
fn command_length(command_bytes: i32) -> Result<Option<usize>, Fault> {
    match usize::try_from(command_bytes) {
        Ok(len) if len > Command::MAX_LEN => {
            Err(Fault(format!("its input has {len} bytes, and the limit is {}", Command::MAX_LEN)))
        }
        len => Ok(len.ok()),
    }
}
