// QuickJS as a game module. It has the exports of the ABI (docs/reference/game-modules.md), which
// call the engine of one bundle, and `prepare`, `evaluate`, `command_bytes`, `events` and
// `failure`. It imports nothing.
//
// It is one translation unit with QuickJS, whose stack frames it reads. `quickjs.patch` has the few
// places where QuickJS calls back, and `scripts/build-quickjs` builds it all.

#include <malloc.h>
#include <stdbool.h>

#include "quickjs.h"

#define EXPORT(name) __attribute__((export_name(#name)))

static _Noreturn void fail(const char *format, ...) __attribute__((format(printf, 1, 2)));
static void note_exception(void);
static void note_job(void);

#include "quickjs.c"

// Of the stack in memory: some 1,500 calls. The host's own stack should last longer, since its frames
// differ in size between processors. See `QUICKJS_STACK_BYTES` in ../src/limits.rs.
#define MAX_STACK_BYTES (384 << 10)

// What `view_for` returns if everybody sees the whole view.
#define NO_VIEW UINT32_MAX

static JSContext *context;
// The file name of the bundle's functions.
static JSAtom bundle_name;

#include "failure.c"
#include "globals.c"

// The bundle's export `tickseal`, and what its `createEngine` gave.
static JSValue game, engine = JS_UNDEFINED;
static int32_t declared_command_bytes = -1;
static uint32_t engine_abi_version;
static bool has_player_view, has_view_for;

static struct {
  uint8_t *bytes;
  uint32_t len, capacity;
} shared;

// It is set for good by a call that never returned.
static bool is_in_call;

static void enter(void) {
  if (is_in_call) fail("the game has failed before");
  is_in_call = true;
  forget_exceptions();
}

static void leave(void) { is_in_call = false; }

static JSValue checked(JSValue value) {
  if (JS_IsException(value)) fail_with(JS_GetException(context), engine);
  return value;
}

static JSValue field(JSValue object, const char *name) {
  return checked(JS_GetPropertyStr(context, object, name));
}

static JSValue call(JSValue object, const char *name, int argc, JSValue *argv) {
  JSValue method = field(object, name);
  if (!JS_IsFunction(context, method)) fail("its game has no function %s", name);
  JSValue answer = checked(JS_Call(context, method, object, argc, argv));
  JS_FreeValue(context, method);
  return answer;
}

static bool has_method(JSValue object, const char *name) {
  JSValue method = field(object, name);
  bool is_there = !JS_IsUndefined(method);
  JS_FreeValue(context, method);
  return is_there;
}

static int32_t to_int(JSValue value) {
  int32_t number;
  if (JS_ToInt32Free(context, &number, value)) checked(JS_EXCEPTION);
  return number;
}

EXPORT(buffer) uint8_t *game_buffer(uint32_t len) {
  // QuickJS wants a zero after the source.
  if (len >= shared.capacity) {
    shared.bytes = js_realloc(context, shared.bytes, (size_t)len + 1);
    shared.capacity = len + 1;
  }
  shared.len = len;
  return shared.bytes;
}

// Hands the buffer to the engine.
static void write_engine(void) {
  JSValue bytes = checked(new_bytes(shared.bytes, shared.len));
  JS_FreeValue(context, call(engine, "write", 1, &bytes));
  JS_FreeValue(context, bytes);
}

// Fills the buffer with the engine's answer, given what its method returned.
static uint32_t read_engine(JSValue returned) {
  uint32_t len = to_int(returned);
  if (len == 0 || len == NO_VIEW) return len;
  JSValue bytes = call(engine, "read", 0, NULL);
  JSObject *array = JS_IsObject(bytes) ? JS_VALUE_GET_OBJ(bytes) : NULL;
  if (!array || array->class_id != JS_CLASS_UINT8_ARRAY || array->u.array.count < len)
    fail("its engine's read did not give a Uint8Array of %u bytes", len);
  memcpy(game_buffer(len), array->u.array.u.uint8_ptr, len);
  JS_FreeValue(context, bytes);
  return len;
}

static void create_engine(void) {
  JS_FreeValue(context, engine);
  engine = JS_UNDEFINED;
  engine = call(game, "createEngine", 0, NULL);
}

// Runs the source in the buffer, and gives the module's exports.
static JSValue run_module(void) {
  shared.bytes[shared.len] = 0;
  int flags = JS_EVAL_TYPE_MODULE | JS_EVAL_FLAG_COMPILE_ONLY;
  JSValue module = JS_Eval(context, (char *)shared.bytes, shared.len, "bundle", flags);
  if (JS_IsException(module)) fail_to_parse(JS_GetException(context));
  // Zeros are left out of the memory's image.
  memset(shared.bytes, 0, shared.len);
  js_free(context, shared.bytes);
  memset(&shared, 0, sizeof shared);

  context->eval_internal = refuse_eval;
  JSValue promise = checked(JS_EvalFunction(context, module));
  while (JS_IsJobPending(context->rt)) {
    JSContext *job_context;
    if (JS_ExecutePendingJob(context->rt, &job_context) < 0) checked(JS_EXCEPTION);
  }
  JSPromiseStateEnum state = JS_PromiseState(context, promise);
  if (state == JS_PROMISE_REJECTED) fail_with(JS_PromiseResult(context, promise), JS_UNDEFINED);
  if (state == JS_PROMISE_PENDING) fail("it awaits something that never comes");
  return checked(JS_GetModuleNamespace(context, JS_VALUE_GET_PTR(module)));
}

// The host calls this first. It makes the JavaScript world, with nothing of a game in it yet.
EXPORT(prepare) void game_prepare(void) {
  JSRuntime *runtime = JS_NewRuntime();
  JS_SetMaxStackSize(runtime, MAX_STACK_BYTES);
  JS_SetStripInfo(runtime, JS_STRIP_SOURCE);
  context = JS_NewContext(runtime);
  bundle_name = JS_NewAtom(context, "bundle");
  checked(define_globals());
}

// Evaluates the bundle in the buffer. Leaves its id there, and returns the length of that.
EXPORT(evaluate) uint32_t game_evaluate(void) {
  game = field(run_module(), "tickseal");
  if (!JS_IsObject(game)) fail("it exports no game: make it with tickseal-bundle");
  if (to_int(field(game, "format")) != 1) fail("its export is not of format 1: upgrade tickseal");
  JSValue command_bytes = field(game, "commandBytes");
  if (JS_IsNumber(command_bytes)) declared_command_bytes = to_int(command_bytes);
  create_engine();
  engine_abi_version = to_int(call(engine, "abi_version", 0, NULL));
  has_player_view = has_method(engine, "player_view");
  has_view_for = has_method(engine, "view_for");

  size_t len;
  const char *id = JS_ToCStringLen(context, &len, field(game, "id"));
  if (!id) checked(JS_EXCEPTION);
  memcpy(game_buffer(len), id, len);
  JS_RunGC(context->rt);
  is_loaded = true;
  return len;
}

// The length of the input that the game declares, or -1.
EXPORT(command_bytes) int32_t game_command_bytes(void) { return declared_command_bytes; }

EXPORT(abi_version) uint32_t game_abi_version(void) { return engine_abi_version; }

EXPORT(init) uint32_t game_init(int32_t seats, int32_t tick_micros) {
  enter();
  create_engine();
  write_engine();
  JSValue setup[] = {JS_NewInt32(context, seats), JS_NewInt32(context, tick_micros)};
  uint32_t refusal = read_engine(call(engine, "init", countof(setup), setup));
  leave();
  return refusal;
}

EXPORT(step) void game_step(void) {
  enter();
  write_engine();
  JS_FreeValue(context, call(engine, "step", 0, NULL));
  leave();
}

static void use_slot(const char *method, int32_t slot) {
  enter();
  JS_FreeValue(context, call(engine, method, 1, &(JSValue){JS_NewInt32(context, slot)}));
  leave();
}

EXPORT(save) void game_save(int32_t slot) { use_slot("save", slot); }

EXPORT(load) void game_load(int32_t slot) { use_slot("load", slot); }

EXPORT(hash) int64_t game_hash(void) {
  enter();
  int64_t hash;
  if (JS_ToBigInt64Free(context, &hash, call(engine, "hash", 0, NULL))) checked(JS_EXCEPTION);
  leave();
  return hash;
}

EXPORT(result) uint32_t game_result(void) {
  enter();
  uint32_t len = read_engine(call(engine, "result", 0, NULL));
  leave();
  return len;
}

static uint32_t draw(const char *method, JSValue argument) {
  enter();
  is_drawing = true;
  uint32_t len = read_engine(call(engine, method, 1, &argument));
  is_drawing = false;
  leave();
  return len;
}

EXPORT(view) uint32_t game_view(void) { return draw("view", JS_FALSE); }

EXPORT(player_view) uint32_t game_player_view(int32_t seat) {
  return has_player_view ? draw("player_view", JS_NewInt32(context, seat)) : 0;
}

EXPORT(view_for) uint32_t game_view_for(int32_t seat) {
  return has_view_for ? draw("view_for", JS_NewInt32(context, seat)) : NO_VIEW;
}

// A view that may leave out all but the tick's events.
EXPORT(events) uint32_t game_events(void) { return draw("view", JS_TRUE); }
