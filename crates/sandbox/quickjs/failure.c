// Why the game failed, and where. A failure is a trap, so that no `catch` can hide it: a game that
// went on would differ from its players'. The host then calls `failure`.

#define MAX_FRAMES 32

// Places in the bundle, innermost first and counted from 1. A line of 0 ends the list.
typedef struct {
  struct {
    int32_t line, column;
  } frames[MAX_FRAMES];
} Trace;

// ../src/bundle/failure.rs reads this.
typedef struct {
  Trace trace;
  char message[1024];
} Failure;

static Failure failure;

// The last two values that were thrown, since the SDK catches what a game throws and throws a text.
static struct {
  JSValue value;
  Trace trace;
} thrown[2] = {{JS_UNINITIALIZED}, {JS_UNINITIALIZED}};

// It allocates nothing, since a trap may have stopped the allocator halfway.
static void trace_stack(Trace *trace) {
  int count = 0;
  JSStackFrame *frame = context ? context->rt->current_stack_frame : NULL;
  for (; frame && count < MAX_FRAMES; frame = frame->prev_frame) {
    JSFunctionBytecode *code = JS_GetFunctionBytecode(frame->cur_func);
    if (!code || !code->has_debug || code->debug.filename != bundle_name) continue;
    uint32_t pc = frame->cur_pc - code->byte_code_buf - 1;
    trace->frames[count].line = find_line_num(context, code, pc, &trace->frames[count].column);
    if (trace->frames[count].line) count++;
  }
  if (count < MAX_FRAMES) trace->frames[count].line = 0;
}

// QuickJS calls this in each frame that an exception passes through.
static void note_exception(void) {
  JSValue value = context->rt->current_exception;
  if (value == thrown[0].value) return;
  JS_FreeValue(context, thrown[1].value);
  thrown[1] = thrown[0];
  thrown[0].value = JS_DupValue(context, value);
  trace_stack(&thrown[0].trace);
}

static void forget_exceptions(void) {
  for (int index = 0; index < countof(thrown); index++)
    set_value(context, &thrown[index].value, JS_UNINITIALIZED);
}

// Fails at the place that is running.
static _Noreturn void fail(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  vsnprintf(failure.message, sizeof failure.message, format, arguments);
  trace_stack(&failure.trace);
  __builtin_trap();
}

static _Noreturn void fail_at(Trace trace, JSValue exception) {
  const char *text = JS_ToCString(context, exception);
  snprintf(failure.message, sizeof failure.message, "%s", text && *text ? text : "it threw");
  failure.trace = trace;
  __builtin_trap();
}

// Fails at the place that threw `exception`, or else what `engine` has as the cause of it.
static _Noreturn void fail_with(JSValue exception, JSValue engine) {
  JSValue cause = JS_IsObject(engine) ? JS_GetPropertyStr(context, engine, "failure") : exception;
  Trace trace = {0};
  if (thrown[1].value == cause) trace = thrown[1].trace;
  else if (thrown[0].value == exception) trace = thrown[0].trace;
  fail_at(trace, exception);
}

static _Noreturn void fail_to_parse(JSValue error) {
  Trace trace = {0};
  JS_ToInt32(context, &trace.frames[0].line, JS_GetProperty(context, error, JS_ATOM_lineNumber));
  JS_ToInt32(context, &trace.frames[0].column, JS_GetProperty(context, error, JS_ATOM_columnNumber));
  fail_at(trace, error);
}

// Without a message, it was the host that stopped the call, and the stack is as that left it.
EXPORT(failure) Failure *game_failure(void) {
  if (!failure.message[0]) trace_stack(&failure.trace);
  return &failure;
}
