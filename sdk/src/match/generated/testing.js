/* @ts-self-types="./testing.d.ts" */

/**
 * Turns a match's feed into seals and admissions, as a replay has them.
 */
export class FeedLines {
    __destroy_into_raw() {
        const ptr = this.__wbg_ptr;
        this.__wbg_ptr = 0;
        FeedLinesFinalization.unregister(this);
        return ptr;
    }
    free() {
        const ptr = this.__destroy_into_raw();
        wasm.__wbg_feedlines_free(ptr, 0);
    }
    /**
     * `header` is the signed header as JSON.
     * @param {string} header
     */
    constructor(header) {
        const ptr0 = passStringToWasm0(header, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
        const len0 = WASM_VECTOR_LEN;
        const ret = wasm.feedlines_new(ptr0, len0);
        if (ret[2]) {
            throw takeFromExternrefTable0(ret[1]);
        }
        this.__wbg_ptr = ret[0];
        FeedLinesFinalization.register(this, this.__wbg_ptr, this);
        return this;
    }
    /**
     * Takes a binary message of the feed, and returns what has changed as JSON.
     * @param {Uint8Array | number[]} message
     * @returns {string}
     */
    push(message) {
        let deferred3_0;
        let deferred3_1;
        try {
            const ptr0 = passArray8ToWasm0(message, wasm.__wbindgen_malloc);
            const len0 = WASM_VECTOR_LEN;
            const ret = wasm.feedlines_push(this.__wbg_ptr, ptr0, len0);
            var ptr2 = ret[0];
            var len2 = ret[1];
            if (ret[3]) {
                ptr2 = 0; len2 = 0;
                throw takeFromExternrefTable0(ret[2]);
            }
            deferred3_0 = ptr2;
            deferred3_1 = len2;
            return getStringFromWasm0(ptr2, len2);
        } finally {
            wasm.__wbindgen_free(deferred3_0, deferred3_1, 1);
        }
    }
}
if (Symbol.dispose) FeedLines.prototype[Symbol.dispose] = FeedLines.prototype.free;

/**
 * One player's part in a match. Times are milliseconds since the match's start. `via` is the seat
 * at the other end of a link, or nothing for the socket to the server.
 */
export class Session {
    static __wrap(ptr) {
        const obj = Object.create(Session.prototype);
        obj.__wbg_ptr = ptr;
        SessionFinalization.register(obj, obj.__wbg_ptr, obj);
        return obj;
    }
    __destroy_into_raw() {
        const ptr = this.__wbg_ptr;
        this.__wbg_ptr = 0;
        SessionFinalization.unregister(this);
        return ptr;
    }
    free() {
        const ptr = this.__destroy_into_raw();
        wasm.__wbg_session_free(ptr, 0);
    }
    /**
     * Queues a JSON value, which leaves with the next update. Returns JSON too: the id that its
     * notice will have, or why it is refused.
     * @param {string} value
     * @param {number} now
     * @returns {string}
     */
    act(value, now) {
        let deferred3_0;
        let deferred3_1;
        try {
            const val2 = +now;
            const ptr0 = passStringToWasm0(value, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
            const len0 = WASM_VECTOR_LEN;
            const ret = wasm.session_act(this.__wbg_ptr, ptr0, len0, val2);
            deferred3_0 = ret[0];
            deferred3_1 = ret[1];
            return getStringFromWasm0(ret[0], ret[1]);
        } finally {
            wasm.__wbindgen_free(deferred3_0, deferred3_1, 1);
        }
    }
    /**
     * The bodies at the newest tick that no rollback can change.
     * @returns {Uint8Array}
     */
    confirmedView() {
        const ret = wasm.session_confirmedView(this.__wbg_ptr);
        var v1 = getArrayU8FromWasm0(ret[0], ret[1]).slice();
        wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        return v1;
    }
    /**
     * What went wrong, if the game failed.
     * @returns {string | undefined}
     */
    fault() {
        const ret = wasm.session_fault(this.__wbg_ptr);
        let v1;
        if (ret[0] !== 0) {
            v1 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v1;
    }
    /**
     * Whether the next update should follow at once.
     * @returns {boolean}
     */
    isBehind() {
        const ret = wasm.session_isBehind(this.__wbg_ptr);
        return ret !== 0;
    }
    /**
     * Starts to leave.
     * @param {number} now
     */
    leave(now) {
        wasm.session_leave(this.__wbg_ptr, now);
    }
    /**
     * Takes the seat of the `admission`, or else that of the starter whose key comes from `seed`.
     * `header`, `admission` and `settings` are JSON.
     * @param {string} header
     * @param {string | null | undefined} admission
     * @param {Uint8Array | number[]} seed
     * @param {object | null | undefined} game
     * @param {string} settings
     */
    constructor(header, admission, seed, game, settings) {
        let ptr0, len0, ptr1, len1, ptr2, len2, ptr3, len3;
        try {
            ptr0 = passStringToWasm0(header, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
            len0 = WASM_VECTOR_LEN;
            ptr1 = isLikeNone(admission) ? 0 : passStringToWasm0(admission, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
            len1 = WASM_VECTOR_LEN;
            ptr2 = passArray8ToWasm0(seed, wasm.__wbindgen_malloc);
            len2 = WASM_VECTOR_LEN;
            ptr3 = passStringToWasm0(settings, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
            len3 = WASM_VECTOR_LEN;
        } catch (e) {
            if (ptr3) { wasm.__wbindgen_free(ptr3, len3 * 1, 1); }
            if (ptr2) { wasm.__wbindgen_free(ptr2, len2 * 1, 1); }
            if (ptr1) { wasm.__wbindgen_free(ptr1, len1 * 1, 1); }
            if (ptr0) { wasm.__wbindgen_free(ptr0, len0 * 1, 1); }
            throw e;
        }
        const ret = wasm.session_new(ptr0, len0, ptr1, len1, ptr2, len2, isLikeNone(game) ? 0 : addToExternrefTable0(game), ptr3, len3);
        if (ret[2]) {
            throw takeFromExternrefTable0(ret[1]);
        }
        this.__wbg_ptr = ret[0];
        SessionFinalization.register(this, this.__wbg_ptr, this);
        return this;
    }
    /**
     * How the match ended for this player, once it has.
     * @returns {string | undefined}
     */
    outcome() {
        const ret = wasm.session_outcome(this.__wbg_ptr);
        let v1;
        if (ret[0] !== 0) {
            v1 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v1;
    }
    /**
     * The game's JSON for this seat or watcher, if it has any.
     * @returns {string | undefined}
     */
    playerView() {
        const ret = wasm.session_playerView(this.__wbg_ptr);
        let v1;
        if (ret[0] !== 0) {
            v1 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v1;
    }
    /**
     * Who has each seat or had it last, as a JSON list with null where nobody has.
     * @returns {string}
     */
    players() {
        let deferred1_0;
        let deferred1_1;
        try {
            const ret = wasm.session_players(this.__wbg_ptr);
            deferred1_0 = ret[0];
            deferred1_1 = ret[1];
            return getStringFromWasm0(ret[0], ret[1]);
        } finally {
            wasm.__wbindgen_free(deferred1_0, deferred1_1, 1);
        }
    }
    /**
     * Whether anybody is in each seat, in the numbering that games get.
     * @returns {Uint8Array}
     */
    presence() {
        const ret = wasm.session_presence(this.__wbg_ptr);
        var v1 = getArrayU8FromWasm0(ret[0], ret[1]).slice();
        wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        return v1;
    }
    /**
     * Takes a packet. One that is refused changes nothing. Returns the packet's version, if it was
     * refused for that.
     * @param {number | null | undefined} via
     * @param {Uint8Array | number[]} bytes
     * @param {number} now
     * @returns {number | undefined}
     */
    receive(via, bytes, now) {
        const val2 = +(isLikeNone(via) ? 0xFFFFFF : via);
        const val3 = +now;
        const ptr0 = passArray8ToWasm0(bytes, wasm.__wbindgen_malloc);
        const len0 = WASM_VECTOR_LEN;
        const ret = wasm.session_receive(this.__wbg_ptr, val2, ptr0, len0, val3);
        return ret === 0xFFFFFF ? undefined : ret;
    }
    /**
     * The replay, as far as this player has it.
     * @returns {string | undefined}
     */
    replay() {
        const ret = wasm.session_replay(this.__wbg_ptr);
        let v1;
        if (ret[0] !== 0) {
            v1 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v1;
    }
    /**
     * Takes that in the reloaded page, before any other call. Other text counts as nothing saved.
     * @param {string} saved
     */
    restoreActions(saved) {
        const ptr0 = passStringToWasm0(saved, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
        const len0 = WASM_VECTOR_LEN;
        wasm.session_restoreActions(this.__wbg_ptr, ptr0, len0);
    }
    /**
     * The game's result, once its last tick is sealed.
     * @returns {string | undefined}
     */
    result() {
        const ret = wasm.session_result(this.__wbg_ptr);
        let v1;
        if (ret[0] !== 0) {
            v1 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v1;
    }
    /**
     * How the match is going, as JSON.
     * @param {number} now
     * @returns {string}
     */
    statistics(now) {
        let deferred1_0;
        let deferred1_1;
        try {
            const ret = wasm.session_statistics(this.__wbg_ptr, now);
            deferred1_0 = ret[0];
            deferred1_1 = ret[1];
            return getStringFromWasm0(ret[0], ret[1]);
        } finally {
            wasm.__wbindgen_free(deferred1_0, deferred1_1, 1);
        }
    }
    /**
     * What a reloaded page needs in order to deliver this one's actions, if that has changed.
     * @returns {string | undefined}
     */
    takeSavedActions() {
        const ret = wasm.session_takeSavedActions(this.__wbg_ptr);
        let v1;
        if (ret[0] !== 0) {
            v1 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v1;
    }
    /**
     * Brings the match up to `now`, and sends what is due. Without a command the player is away.
     * Returns a JSON list of what the game should know, if there is anything.
     * @param {number} now
     * @param {Uint8Array | number[] | null | undefined} command
     * @param {boolean} is_hidden
     * @param {{ send(via: number | undefined, bytes: Uint8Array): void }} sink
     * @returns {string | undefined}
     */
    update(now, command, is_hidden, sink) {
        const val2 = +now;
        const val3 = +is_hidden;
        var ptr0 = isLikeNone(command) ? 0 : passArray8ToWasm0(command, wasm.__wbindgen_malloc);
        var len0 = WASM_VECTOR_LEN;
        const ret = wasm.session_update(this.__wbg_ptr, val2, ptr0, len0, val3, sink);
        if (ret[3]) {
            throw takeFromExternrefTable0(ret[2]);
        }
        let v4;
        if (ret[0] !== 0) {
            v4 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v4;
    }
    /**
     * The bodies to draw at `now`.
     * @param {number} now
     * @returns {Uint8Array}
     */
    view(now) {
        const ret = wasm.session_view(this.__wbg_ptr, now);
        var v1 = getArrayU8FromWasm0(ret[0], ret[1]).slice();
        wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        return v1;
    }
    /**
     * Whether a packet has brought something that should not wait for the next tick's update.
     * @returns {boolean}
     */
    wantsUpdate() {
        const ret = wasm.session_wantsUpdate(this.__wbg_ptr);
        return ret !== 0;
    }
    /**
     * Watches a match of any mode. Each binary message of its feed is a packet from the server.
     * A secret match needs no `game`.
     * @param {string} header
     * @param {object | null | undefined} game
     * @param {string} settings
     * @returns {Session}
     */
    static watch(header, game, settings) {
        let ptr0, len0, ptr1, len1;
        try {
            ptr0 = passStringToWasm0(header, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
            len0 = WASM_VECTOR_LEN;
            ptr1 = passStringToWasm0(settings, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
            len1 = WASM_VECTOR_LEN;
        } catch (e) {
            if (ptr1) { wasm.__wbindgen_free(ptr1, len1 * 1, 1); }
            if (ptr0) { wasm.__wbindgen_free(ptr0, len0 * 1, 1); }
            throw e;
        }
        const ret = wasm.session_watch(ptr0, len0, isLikeNone(game) ? 0 : addToExternrefTable0(game), ptr1, len1);
        if (ret[2]) {
            throw takeFromExternrefTable0(ret[1]);
        }
        return Session.__wrap(ret[0]);
    }
}
if (Symbol.dispose) Session.prototype[Symbol.dispose] = Session.prototype.free;

/**
 * A match of bots in virtual time.
 */
export class Simulation {
    __destroy_into_raw() {
        const ptr = this.__wbg_ptr;
        this.__wbg_ptr = 0;
        SimulationFinalization.unregister(this);
        return ptr;
    }
    free() {
        const ptr = this.__destroy_into_raw();
        wasm.__wbg_simulation_free(ptr, 0);
    }
    /**
     * Sends an action of a seat. `value` is JSON.
     * @param {number} seat
     * @param {string} value
     */
    act(seat, value) {
        const val2 = +seat;
        const ptr0 = passStringToWasm0(value, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
        const len0 = WASM_VECTOR_LEN;
        wasm.simulation_act(this.__wbg_ptr, val2, ptr0, len0);
    }
    /**
     * Whether the match has ended for every seat, and for the server if it seals.
     * @returns {boolean}
     */
    isOver() {
        const ret = wasm.simulation_isOver(this.__wbg_ptr);
        return ret !== 0;
    }
    /**
     * Brings a newcomer to a seat, unless somebody is still in it. `player` is JSON.
     * @param {number} seat
     * @param {string} player
     * @returns {boolean}
     */
    join(seat, player) {
        const val2 = +seat;
        const ptr0 = passStringToWasm0(player, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
        const len0 = WASM_VECTOR_LEN;
        const ret = wasm.simulation_join(this.__wbg_ptr, val2, ptr0, len0);
        if (ret[2]) {
            throw takeFromExternrefTable0(ret[1]);
        }
        return ret[0] !== 0;
    }
    /**
     * Makes a seat start to leave.
     * @param {number} seat
     */
    leave(seat) {
        wasm.simulation_leave(this.__wbg_ptr, seat);
    }
    /**
     * Seats the bots. `plan` is JSON.
     * @param {string} plan
     * @param {object} players
     */
    constructor(plan, players) {
        const ptr0 = passStringToWasm0(plan, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
        const len0 = WASM_VECTOR_LEN;
        const ret = wasm.simulation_new(ptr0, len0, players);
        if (ret[2]) {
            throw takeFromExternrefTable0(ret[1]);
        }
        this.__wbg_ptr = ret[0];
        SimulationFinalization.register(this, this.__wbg_ptr, this);
        return this;
    }
    /**
     * The server's replay, or in `mesh` the longest that a seat has.
     * @returns {string}
     */
    replay() {
        let deferred1_0;
        let deferred1_1;
        try {
            const ret = wasm.simulation_replay(this.__wbg_ptr);
            deferred1_0 = ret[0];
            deferred1_1 = ret[1];
            return getStringFromWasm0(ret[0], ret[1]);
        } finally {
            wasm.__wbindgen_free(deferred1_0, deferred1_1, 1);
        }
    }
    /**
     * What the game ended with, for the first seat that saw it end.
     * @returns {string | undefined}
     */
    result() {
        const ret = wasm.simulation_result(this.__wbg_ptr);
        let v1;
        if (ret[0] !== 0) {
            v1 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v1;
    }
    /**
     * The time since the start.
     * @returns {number}
     */
    seconds() {
        const ret = wasm.simulation_seconds(this.__wbg_ptr);
        return ret;
    }
    /**
     * The statistics of each seat's last player, as a JSON list with null where there was none.
     * @returns {string}
     */
    statistics() {
        let deferred1_0;
        let deferred1_1;
        try {
            const ret = wasm.simulation_statistics(this.__wbg_ptr);
            deferred1_0 = ret[0];
            deferred1_1 = ret[1];
            return getStringFromWasm0(ret[0], ret[1]);
        } finally {
            wasm.__wbindgen_free(deferred1_0, deferred1_1, 1);
        }
    }
    /**
     * Lets a few milliseconds pass, and fails if a game does. Returns the desyncs that were found, if
     * any were, as a JSON list of `[tick, seat, other seat]`.
     * @returns {string | undefined}
     */
    step() {
        const ret = wasm.simulation_step(this.__wbg_ptr);
        if (ret[3]) {
            throw takeFromExternrefTable0(ret[2]);
        }
        let v1;
        if (ret[0] !== 0) {
            v1 = getStringFromWasm0(ret[0], ret[1]);
            wasm.__wbindgen_free(ret[0], ret[1] * 1, 1);
        }
        return v1;
    }
}
if (Symbol.dispose) Simulation.prototype[Symbol.dispose] = Simulation.prototype.free;

/**
 * Plays `plan`, which is JSON, and returns how far it came and the first fault, as JSON.
 * @param {string} plan
 * @param {{ engine(isBaseline: boolean): object }} engines
 * @param {number | null} [command_bytes]
 * @returns {string}
 */
export function check(plan, engines, command_bytes) {
    let deferred4_0;
    let deferred4_1;
    try {
        const val2 = +(isLikeNone(command_bytes) ? Number.MAX_SAFE_INTEGER : (command_bytes) >>> 0);
        const ptr0 = passStringToWasm0(plan, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
        const len0 = WASM_VECTOR_LEN;
        const ret = wasm.check(ptr0, len0, engines, val2);
        var ptr3 = ret[0];
        var len3 = ret[1];
        if (ret[3]) {
            ptr3 = 0; len3 = 0;
            throw takeFromExternrefTable0(ret[2]);
        }
        deferred4_0 = ptr3;
        deferred4_1 = len3;
        return getStringFromWasm0(ptr3, len3);
    } finally {
        wasm.__wbindgen_free(deferred4_0, deferred4_1, 1);
    }
}
function __wbg_get_imports() {
    const import0 = {
        __proto__: null,
        __wbg_Error_208446807d0d1e30: function(arg0, arg1) {
            const ret = Error(getStringFromWasm0(arg0, arg1));
            return ret;
        },
        __wbg_String_66dd1d57dc269025: function(arg0, arg1) {
            const ret = String(arg1);
            const ptr1 = passStringToWasm0(ret, wasm.__wbindgen_malloc, wasm.__wbindgen_realloc);
            const len1 = WASM_VECTOR_LEN;
            getDataViewMemory0().setInt32((arg0 >>> 0) + 4 * 1, len1, true);
            getDataViewMemory0().setInt32((arg0 >>> 0) + 4 * 0, ptr1, true);
        },
        __wbg___wbindgen_is_undefined_be5b34249ff1fc15: function(arg0) {
            const ret = arg0 === undefined;
            return ret;
        },
        __wbg___wbindgen_throw_4c88d8bf264fd984: function(arg0, arg1) {
            throw new Error(getStringFromWasm0(arg0, arg1));
        },
        __wbg_abi_version_0fa6103833b51646: function() { return handleError(function (arg0) {
            const ret = arg0.abi_version();
            return ret;
        }, arguments); },
        __wbg_command_53942cb47ecfae6a: function(arg0, arg1, arg2, arg3, arg4, arg5) {
            const ret = arg1.command(arg2, arg3 >>> 0, getArrayU8FromWasm0(arg4, arg5));
            const ptr1 = passArray8ToWasm0(ret, wasm.__wbindgen_malloc);
            const len1 = WASM_VECTOR_LEN;
            getDataViewMemory0().setInt32((arg0 >>> 0) + 4 * 1, len1, true);
            getDataViewMemory0().setInt32((arg0 >>> 0) + 4 * 0, ptr1, true);
        },
        __wbg_engine_12fbf21b25a0f94d: function(arg0, arg1) {
            const ret = arg0.engine(arg1 !== 0);
            return ret;
        },
        __wbg_engine_7089563d44a05ecb: function(arg0, arg1) {
            const ret = arg0.engine(arg1 === 0xFFFFFF ? undefined : arg1);
            return ret;
        },
        __wbg_hash_143efabff735f39c: function() { return handleError(function (arg0) {
            const ret = arg0.hash();
            return ret;
        }, arguments) ?? 0n; },
        __wbg_init_c03f3953995d3e1d: function() { return handleError(function (arg0, arg1, arg2) {
            const ret = arg0.init(arg1 >>> 0, arg2 >>> 0);
            return ret;
        }, arguments); },
        __wbg_load_85ae25fde7b288dc: function() { return handleError(function (arg0, arg1) {
            arg0.load(arg1 >>> 0);
        }, arguments); },
        __wbg_player_view_7dee1f6b5886c8b8: function(arg0) {
            const ret = arg0.player_view;
            return ret;
        },
        __wbg_player_view_b38e8facb552f04c: function() { return handleError(function (arg0, arg1) {
            const ret = arg0.player_view(arg1 >>> 0);
            return ret;
        }, arguments); },
        __wbg_read_520d65603fc07243: function() { return handleError(function (arg0, arg1, arg2) {
            const ret = arg1.read(arg2 >>> 0);
            const ptr1 = passArray8ToWasm0(ret, wasm.__wbindgen_malloc);
            const len1 = WASM_VECTOR_LEN;
            getDataViewMemory0().setInt32((arg0 >>> 0) + 4 * 1, len1, true);
            getDataViewMemory0().setInt32((arg0 >>> 0) + 4 * 0, ptr1, true);
        }, arguments); },
        __wbg_result_273264384b47c12b: function() { return handleError(function (arg0) {
            const ret = arg0.result();
            return ret;
        }, arguments); },
        __wbg_save_dc9be6de4466660c: function() { return handleError(function (arg0, arg1) {
            arg0.save(arg1 >>> 0);
        }, arguments); },
        __wbg_see_361a461bb5b98ea4: function(arg0, arg1, arg2, arg3) {
            arg0.see(arg1, arg2 === 0 ? undefined : getStringFromWasm0(arg2, arg3));
        },
        __wbg_send_02be378b43522812: function(arg0, arg1, arg2, arg3) {
            arg0.send(arg1 === 0xFFFFFF ? undefined : arg1, getArrayU8FromWasm0(arg2, arg3));
        },
        __wbg_settle_1eaf296d2f53630d: function(arg0, arg1, arg2, arg3) {
            let v0;
            if (arg2 !== 0) {
                v0 = getStringFromWasm0(arg2, arg3);
                wasm.__wbindgen_free(arg2, arg3 * 1, 1);
            }
            arg0.settle(arg1, v0);
        },
        __wbg_step_abe81504bce7dba2: function() { return handleError(function (arg0) {
            arg0.step();
        }, arguments); },
        __wbg_view_ab7599d777357fa8: function() { return handleError(function (arg0) {
            const ret = arg0.view();
            return ret;
        }, arguments); },
        __wbg_view_for_a18e8f746217b9ea: function(arg0) {
            const ret = arg0.view_for;
            return ret;
        },
        __wbg_view_for_cb94014a0db5ae88: function() { return handleError(function (arg0, arg1) {
            const ret = arg0.view_for(arg1 >>> 0);
            return ret;
        }, arguments); },
        __wbg_write_4b5268c27ce47393: function() { return handleError(function (arg0, arg1, arg2) {
            arg0.write(getArrayU8FromWasm0(arg1, arg2));
        }, arguments); },
        __wbindgen_init_externref_table: function() {
            const table = wasm.__wbindgen_externrefs;
            table.set(0, undefined);
            table.set(1024, undefined);
            table.set(1025, null);
            table.set(1026, true);
            table.set(1027, false);
        },
    };
    return {
        __proto__: null,
        "./testing_bg.js": import0,
    };
}

const FeedLinesFinalization = (typeof FinalizationRegistry === 'undefined')
    ? { register: () => {}, unregister: () => {} }
    : new FinalizationRegistry(ptr => wasm.__wbg_feedlines_free(ptr, 1));
const SessionFinalization = (typeof FinalizationRegistry === 'undefined')
    ? { register: () => {}, unregister: () => {} }
    : new FinalizationRegistry(ptr => wasm.__wbg_session_free(ptr, 1));
const SimulationFinalization = (typeof FinalizationRegistry === 'undefined')
    ? { register: () => {}, unregister: () => {} }
    : new FinalizationRegistry(ptr => wasm.__wbg_simulation_free(ptr, 1));

function addToExternrefTable0(obj) {
    const idx = wasm.__externref_table_alloc();
    wasm.__wbindgen_externrefs.set(idx, obj);
    return idx;
}

function getArrayU8FromWasm0(ptr, len) {
    ptr = ptr >>> 0;
    return getUint8ArrayMemory0().subarray(ptr / 1, ptr / 1 + len);
}

let cachedDataViewMemory0 = null;
function getDataViewMemory0() {
    if (cachedDataViewMemory0 === null || cachedDataViewMemory0.buffer.detached === true || (cachedDataViewMemory0.buffer.detached === undefined && cachedDataViewMemory0.buffer !== wasm.memory.buffer)) {
        cachedDataViewMemory0 = new DataView(wasm.memory.buffer);
    }
    return cachedDataViewMemory0;
}

function getStringFromWasm0(ptr, len) {
    ptr = ptr >>> 0;
    return decodeText(getUint8ArrayMemory0().subarray(ptr, ptr + len));
}

let cachedUint8ArrayMemory0 = null;
function getUint8ArrayMemory0() {
    if (cachedUint8ArrayMemory0 === null || cachedUint8ArrayMemory0.byteLength === 0) {
        cachedUint8ArrayMemory0 = new Uint8Array(wasm.memory.buffer);
    }
    return cachedUint8ArrayMemory0;
}

function handleError(f, args) {
    try {
        return f.apply(this, args);
    } catch (e) {
        const idx = addToExternrefTable0(e);
        wasm.__wbindgen_exn_store(idx);
    }
}

function isLikeNone(x) {
    return x === undefined || x === null;
}

function passArray8ToWasm0(arg, malloc) {
    const ptr = malloc(arg.length * 1, 1) >>> 0;
    getUint8ArrayMemory0().set(arg, ptr / 1);
    WASM_VECTOR_LEN = arg.length;
    return ptr;
}

function passStringToWasm0(arg, malloc, realloc) {
    if (realloc === undefined) {
        const buf = cachedTextEncoder.encode(arg);
        const ptr = malloc(buf.length, 1) >>> 0;
        getUint8ArrayMemory0().subarray(ptr, ptr + buf.length).set(buf);
        WASM_VECTOR_LEN = buf.length;
        return ptr;
    }

    let len = arg.length;
    let ptr = malloc(len, 1) >>> 0;

    const mem = getUint8ArrayMemory0();

    let offset = 0;

    for (; offset < len; offset++) {
        const code = arg.charCodeAt(offset);
        if (code > 0x7F) break;
        mem[ptr + offset] = code;
    }
    if (offset !== len) {
        if (offset !== 0) {
            arg = arg.slice(offset);
        }
        ptr = realloc(ptr, len, len = offset + arg.length * 3, 1) >>> 0;
        const view = getUint8ArrayMemory0().subarray(ptr + offset, ptr + len);
        const ret = cachedTextEncoder.encodeInto(arg, view);

        offset += ret.written;
        ptr = realloc(ptr, len, offset, 1) >>> 0;
    }

    WASM_VECTOR_LEN = offset;
    return ptr;
}

function takeFromExternrefTable0(idx) {
    const value = wasm.__wbindgen_externrefs.get(idx);
    wasm.__externref_table_dealloc(idx);
    return value;
}

let cachedTextDecoder = new TextDecoder('utf-8', { ignoreBOM: true });
cachedTextDecoder.decode();
const MAX_SAFARI_DECODE_BYTES = 2146435072;
let numBytesDecoded = 0;
function decodeText(bytes) {
    numBytesDecoded += bytes.length;
    if (numBytesDecoded >= MAX_SAFARI_DECODE_BYTES) {
        cachedTextDecoder = new TextDecoder('utf-8', { ignoreBOM: true });
        cachedTextDecoder.decode();
        numBytesDecoded = bytes.length;
    }
    return cachedTextDecoder.decode(bytes);
}

const cachedTextEncoder = new TextEncoder();

if (!('encodeInto' in cachedTextEncoder)) {
    cachedTextEncoder.encodeInto = function (arg, view) {
        const buf = cachedTextEncoder.encode(arg);
        view.set(buf);
        return {
            read: arg.length,
            written: buf.length
        };
    };
}

let WASM_VECTOR_LEN = 0;

let wasmModule, wasmInstance, wasm;
function __wbg_finalize_init(instance, module) {
    wasmInstance = instance;
    wasm = instance.exports;
    wasmModule = module;
    cachedDataViewMemory0 = null;
    cachedUint8ArrayMemory0 = null;
    wasm.__wbindgen_start();
    return wasm;
}

async function __wbg_load(module, imports) {
    if (typeof Response === 'function' && module instanceof Response) {
        if (!module.ok) {
            throw new Error(`failed to fetch Wasm: ${module.status} ${module.statusText} fetching '${module.url}'`);
        }

        if (typeof WebAssembly.instantiateStreaming === 'function') {
            try {
                return await WebAssembly.instantiateStreaming(module, imports);
            } catch (e) {
                const validResponse = expectedResponseType(module.type);

                if (validResponse && module.headers.get('Content-Type') !== 'application/wasm') {
                    console.warn("`WebAssembly.instantiateStreaming` failed because your server does not serve Wasm with `application/wasm` MIME type. Falling back to `WebAssembly.instantiate` which is slower. Original error:\n", e);

                } else { throw e; }
            }
        }

        const bytes = await module.arrayBuffer();
        return await WebAssembly.instantiate(bytes, imports);
    } else {
        const instance = await WebAssembly.instantiate(module, imports);

        if (instance instanceof WebAssembly.Instance) {
            return { instance, module };
        } else {
            return instance;
        }
    }

    function expectedResponseType(type) {
        switch (type) {
            case 'basic': case 'cors': case 'default': return true;
        }
        return false;
    }
}

function initSync(module) {
    if (wasm !== undefined) return wasm;


    if (module !== undefined) {
        if (Object.getPrototypeOf(module) === Object.prototype) {
            ({module} = module)
        } else {
            console.warn('using deprecated parameters for `initSync()`; pass a single object instead')
        }
    }

    const imports = __wbg_get_imports();
    if (!(module instanceof WebAssembly.Module)) {
        module = new WebAssembly.Module(module);
    }
    const instance = new WebAssembly.Instance(module, imports);
    return __wbg_finalize_init(instance, module);
}

let __wbg_init_promise;
async function __wbg_init(module_or_path) {
    if (wasm !== undefined) return wasm;
    if (__wbg_init_promise === undefined) {
        __wbg_init_promise = __wbg_init_once(module_or_path);
        __wbg_init_promise.catch(() => { __wbg_init_promise = undefined; });
    }
    return __wbg_init_promise;
}

async function __wbg_init_once(module_or_path) {

    if (module_or_path !== undefined) {
        if (Object.getPrototypeOf(module_or_path) === Object.prototype) {
            ({module_or_path} = module_or_path)
        } else {
            console.warn('using deprecated parameters for the initialization function; pass a single object instead')
        }
    }

    if (module_or_path === undefined) {
        module_or_path = new URL('testing_bg.wasm', import.meta.url);
    }
    const imports = __wbg_get_imports();

    if (typeof module_or_path === 'string' || (typeof Request === 'function' && module_or_path instanceof Request) || (typeof URL === 'function' && module_or_path instanceof URL)) {
        module_or_path = fetch(module_or_path);
    }

    const { instance, module } = await __wbg_load(await module_or_path, imports);

    return __wbg_finalize_init(instance, module);
}

export { initSync, __wbg_init as default };
