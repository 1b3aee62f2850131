//! The compiled code of the modules that were used last.

use std::borrow::Cow;
use std::sync::{Arc, OnceLock};

use hashlink::LruCache;
use parking_lot::Mutex;
use tickseal_sandbox::Module;
use tickseal_sim::Fault;
use tickseal_sim::replay::Hash;

/// A running game keeps its own alive besides.
const MAX_MODULES: usize = 32;

#[derive(Default)]
struct Entry {
    code: OnceLock<Module>,
    /// Held while a match compiles it, so that other matches of that game wait, and no others.
    turn: Mutex<()>,
}

/// Who needs a module.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum User {
    Match,
    /// It may run only when the cores are idle, so nobody must wait for it.
    Verifier,
}

pub(super) struct Compiled(Mutex<LruCache<Hash, Arc<Entry>>>);

impl Compiled {
    pub(super) fn new() -> Self {
        Self(Mutex::new(LruCache::new(MAX_MODULES)))
    }

    /// Calls `fetch` only if `module` is not here. One that cannot be fetched displaces none, since
    /// any stranger's replay can name such a module.
    pub(super) fn get_or_compile<'a>(
        &self,
        module: Hash,
        user: User,
        fetch: impl FnOnce() -> Result<Cow<'a, [u8]>, Fault>,
    ) -> Result<Module, Fault> {
        let entry = self.0.lock().get(&module).cloned();
        if let Some(code) = entry.and_then(|entry| entry.code.get().cloned()) {
            return Ok(code);
        }
        let wasm = fetch()?;
        let entry = {
            let mut entries = self.0.lock();
            let entry = entries.get(&module).cloned().unwrap_or_default();
            entries.insert(module, entry.clone());
            entry
        };
        let _turn = (user == User::Match).then(|| entry.turn.lock());
        if let Some(code) = entry.code.get() {
            return Ok(code.clone());
        }
        let code = Module::compile(&wasm)?;
        Ok(entry.code.get_or_init(|| code).clone())
    }
}

#[cfg(test)]
mod tests {
    use tickseal_sim::Hex;

    use super::*;

    const WASM: &[u8] = include_bytes!("../../../../examples/snakes/snakes.wasm");

    #[test]
    fn a_module_is_compiled_once_until_enough_others_have_displaced_it() {
        let compiled = Compiled::new();
        let get = |number: usize, wasm: Option<&'static [u8]>| {
            let fetch = || wasm.map(Cow::Borrowed).ok_or(Fault("missing".into()));
            compiled.get_or_compile(Hex([number as u8; 32]), User::Match, fetch).is_ok()
        };
        assert!(get(0, Some(WASM)));
        assert!((1..=MAX_MODULES).all(|number| !get(number, None)));
        assert!(get(0, None));
        assert!((1..=MAX_MODULES).all(|number| !get(number, Some(b"quick to refuse"))));
        assert!(!get(0, None));
    }

    #[test]
    fn the_verifier_takes_no_turn_that_a_match_could_wait_for() {
        let (compiled, module, entry) = (Compiled::new(), Hex([0; 32]), Arc::<Entry>::default());
        compiled.0.lock().insert(module, entry.clone());
        let _turn = entry.turn.lock();
        assert!(compiled.get_or_compile(module, User::Verifier, || Ok(WASM.into())).is_ok());
        assert!(entry.code.get().is_some());
    }
}
