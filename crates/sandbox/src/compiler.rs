//! Turning a file into a game that can be instantiated.

use std::path::{Path, absolute};
use std::sync::{Arc, LazyLock};

use tickseal_sim::Fault;
use wasmtime::{Cache, CacheConfig, Config, Engine};

use crate::bundle::{Builds, Bundle, CURRENT_BUILD, is_bundle};
use crate::limits::{MAX_CACHE_BYTES, MAX_MODULE_BYTES, QUICKJS_STACK_BYTES};
use crate::module::{Code, Module};

/// Turns games into native code. Clones share their settings, their cache and their QuickJS.
#[derive(Clone, Debug)]
pub struct Compiler {
    engine: Result<Engine, Fault>,
    quickjs: Arc<Builds>,
}

impl Default for Compiler {
    /// A compiler that keeps nothing on disk.
    fn default() -> Self {
        static SHARED: LazyLock<Compiler> = LazyLock::new(|| Compiler::new(&mut Config::new()));
        SHARED.clone()
    }
}

impl Compiler {
    /// A compiler that keeps its code in the folder `path`, and deletes anything else there. The
    /// code is run unchecked, so only this user may be able to write to the folder.
    pub fn with_cache(path: &Path) -> Result<Self, Fault> {
        let mut config = CacheConfig::new();
        config.with_directory(absolute(path).map_err(|error| Fault(error.to_string()))?);
        config.with_files_total_size_soft_limit(MAX_CACHE_BYTES);
        // Compressing often used code again at a high level would take too much memory.
        config.with_optimized_compression_level(config.baseline_compression_level());
        let cache = Cache::new(config).map_err(|error| Fault(format!("{error:#}")))?;
        Ok(Self::new(Config::new().cache(Some(cache))))
    }

    /// A compiler that imitates a processor whose NaNs have other bits than x86's, which wasm
    /// allows.
    pub(crate) fn with_other_nans() -> Self {
        Self::new(Config::new().cranelift_nan_canonicalization(true))
    }

    fn new(config: &mut Config) -> Self {
        let engine =
            |config: &Config| Engine::new(config).map_err(|error| Fault(error.to_string()));
        // Relaxed SIMD may give other results on other processors, and some browsers lack 64-bit
        // memory.
        config.consume_fuel(true).wasm_relaxed_simd(false).wasm_memory64(false);
        Self {
            engine: engine(config),
            quickjs: Arc::new(Builds::new(engine(config.max_wasm_stack(QUICKJS_STACK_BYTES)))),
        }
    }

    /// Compiles a `.wasm` file or evaluates a bundle, or says why it is no game. A module with
    /// physics takes about a second, and so does the first bundle, for which QuickJS is compiled.
    pub fn compile(&self, file: &[u8]) -> Result<Module, Fault> {
        self.compile_with(file, CURRENT_BUILD)
    }

    /// The same, but a bundle runs under `build`, which is one of [`BUILDS`](crate::BUILDS).
    pub fn compile_with(&self, file: &[u8], build: &str) -> Result<Module, Fault> {
        let module = Module(if file.starts_with(b"\0asm") {
            check_size(file, "build it for release")?;
            Code::Wasm(self.compile_wasm(file)?)
        } else if is_bundle(file) {
            check_size(
                file,
                "keep images, sounds and the page's libraries out of the game's file",
            )?;
            Code::Bundle(Arc::new(Bundle::evaluate(file, || self.quickjs.get(build))?))
        } else {
            return Err(neither(file));
        });
        module.abi_version()?;
        Ok(module)
    }

    fn compile_wasm(&self, wasm: &[u8]) -> Result<wasmtime::Module, Fault> {
        let engine = self.engine.as_ref().map_err(Fault::clone)?;
        let module = wasmtime::Module::from_binary(engine, wasm)
            .map_err(|error| Fault(format!("it does not compile: {}", error.root_cause())))?;
        if let Some(import) = module.imports().next() {
            let name = format!("{}.{}", import.module(), import.name());
            let name = name.escape_debug();
            return Err(Fault(format!("it needs {name}, and a game module imports nothing")));
        }
        Ok(module)
    }
}

fn check_size(file: &[u8], advice: &str) -> Result<(), Fault> {
    if file.len() > MAX_MODULE_BYTES {
        return Err(Fault(format!("it has over {} MiB: {advice}", MAX_MODULE_BYTES >> 20)));
    }
    Ok(())
}

fn neither(file: &[u8]) -> Fault {
    let cause = match file {
        [0xff, 0xfe, ..] | [0xfe, 0xff, ..] => "a bundle is UTF-8, not UTF-16, so ",
        _ => "",
    };
    Fault(format!(
        "it is not WebAssembly in binary form, nor a bundle: {cause}make one of a TypeScript game \
         with `npx tickseal-bundle GAME.ts --out FILE.js`"
    ))
}
