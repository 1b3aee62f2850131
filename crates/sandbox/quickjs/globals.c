// What a game finds outside itself, where that takes C. The rest is in globals.js.

static bool is_loaded, is_drawing;
// False during planck's own step.
static bool is_watched = true;

// QuickJS also reads the clock for a new context, to seed `Math.random`.
int gettimeofday(struct timeval *time, void *zone) {
  if (context && is_watched)
    fail("Date.now() and new Date() read the clock, which differs between players: count ticks");
  *time = (struct timeval){0};
  return 0;
}

struct tm *localtime_r(const time_t *time, struct tm *fields) {
  fail("a Date's local time differs between players: use Date.UTC() and the UTC methods");
}

static void note_job(void) {
  if (is_loaded) fail("a promise settles at another tick for each player: do the work in the step");
}

static JSValue refuse_eval(JSContext *ctx, JSValueConst self, const char *source, size_t len,
                           const char *name, int flags, int scope) {
  fail("eval() and Function() run code that tickseal-bundle has not checked: write the code out");
}

static JSValue new_bytes(const void *bytes, size_t len) {
  JSValue arguments[] = {JS_NewInt64(context, len), JS_UNDEFINED, JS_UNDEFINED};
  JSValue array = JS_NewTypedArray(context, 1, arguments, JS_TYPED_ARRAY_UINT8);
  if (!JS_IsException(array)) memcpy(JS_VALUE_GET_OBJ(array)->u.array.u.uint8_ptr, bytes, len);
  return array;
}

static JSValue native_fail(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv) {
  const char *message = JS_ToCString(ctx, argv[0]);
  fail("%s", message ? message : "it threw");
}

static JSValue native_is_drawing(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv) {
  return JS_NewBool(ctx, is_drawing);
}

static JSValue native_watch(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv) {
  is_watched = JS_ToBool(ctx, argv[0]);
  return JS_UNDEFINED;
}

static JSValue native_utf8_of(JSContext *ctx, JSValueConst self, int argc, JSValueConst *argv) {
  size_t len;
  const char *text = JS_ToCStringLen(ctx, &len, argv[0]);
  if (!text) return JS_EXCEPTION;
  JSValue bytes = new_bytes(text, len);
  JS_FreeCString(ctx, text);
  return bytes;
}

static JSValue define_globals(void) {
  static const char source[] = {
#embed "globals.js" suffix(, 0)
  };
  static const JSCFunctionListEntry functions[] = {
      JS_CFUNC_DEF("fail", 1, native_fail),
      JS_CFUNC_DEF("isDrawing", 0, native_is_drawing),
      JS_CFUNC_DEF("watch", 1, native_watch),
      JS_CFUNC_DEF("utf8Of", 1, native_utf8_of),
  };
  JSValue natives = JS_NewObject(context);
  JS_SetPropertyFunctionList(context, natives, functions, countof(functions));
  JSValue define = JS_Eval(context, source, sizeof source - 1, "globals.js", JS_EVAL_FLAG_STRICT);
  return JS_IsException(define) ? define : JS_Call(context, define, JS_UNDEFINED, 1, &natives);
}
