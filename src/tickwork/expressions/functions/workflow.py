"""Functions that read the workflow and its run."""

from tickwork.expressions.context import Context, ExpressionError
from tickwork.expressions.syntax import excerpt
from tickwork.expressions.values import to_text
from tickwork.jsontext import Json, dig, member, require_whole


def parameters(context: Context, name: str) -> Json:
    return context.parameter(name)


def variables(context: Context, name: str) -> Json:
    return context.variable(name)


def app_setting(context: Context, name: str) -> Json:
    return context.app_setting(name)


def workflow(context: Context) -> Json:
    return context.workflow()


def trigger(context: Context) -> Json:
    return context.trigger()


def trigger_outputs(context: Context) -> Json:
    return context.trigger_outputs()


def trigger_body(context: Context) -> Json:
    return member(context.trigger_outputs(), "body")


def action(context: Context) -> Json:
    return context.action(None)


def actions(context: Context, action: str) -> Json:
    return context.action(action)


def outputs(context: Context, action: str) -> Json:
    return context.outputs(action)


def body(context: Context, action: str) -> Json:
    return context.body(action)


def result(context: Context, scope: str) -> Json:
    return context.result(scope)


def item(context: Context) -> Json:
    return context.item(None)


def items(context: Context, loop: str) -> Json:
    return context.item(loop)


def iteration_indexes(context: Context, loop: str) -> int:
    return context.iteration_index(loop)


def list_callback_url(context: Context) -> str:
    return context.callback_url()


def form_data_value(context: Context, action: str, key: str) -> Json:
    return _field(_whole(context, context.body(action)), key)


def form_data_multi_values(context: Context, action: str, key: str) -> list[Json]:
    return _fields(_whole(context, context.body(action)), key)


def multipart_body(context: Context, action: str, index: int) -> Json:
    return _part(_whole(context, context.body(action)), index)


def trigger_form_data_value(context: Context, key: str) -> Json:
    return _field(_whole(context, trigger_body(context)), key)


def trigger_form_data_multi_values(context: Context, key: str) -> list[Json]:
    return _fields(_whole(context, trigger_body(context)), key)


def trigger_multipart_body(context: Context, index: int) -> Json:
    return _part(_whole(context, trigger_body(context)), index)


def _whole(context: Context, body: Json) -> Json:
    return require_whole(body) if context.met_large else body


def _field(form: Json, key: str) -> Json:
    values = _fields(form, key)
    if len(values) > 1:
        raise ExpressionError(
            f"The form has {len(values)} fields named '{excerpt(key)}'. A MultiValues function gives all."
        )
    return values[0] if values else None


def _fields(form: Json, key: str) -> list[Json]:
    """Assumed: field names ignore case, as the language's other names do."""
    if isinstance(pairs := member(form, "$formdata"), list):
        fields = [(to_text(member(pair, "key")), member(pair, "value")) for pair in pairs]
    elif isinstance(parts := member(form, "$multipart"), list):
        fields = [(_field_name(part), member(part, "body")) for part in parts]
    else:
        raise ExpressionError("The body is not form data, either URL-encoded or multipart.")
    return [value for name, value in fields if name.lower() == key.lower()]


def _field_name(part: Json) -> str:
    from email.message import Message
    from email.utils import collapse_rfc2231_value

    headers = Message()
    headers["Content-Disposition"] = to_text(dig(part, "headers", "Content-Disposition"))
    return collapse_rfc2231_value(headers.get_param("name", "", header="Content-Disposition"))


def _part(content: Json, index: int) -> Json:
    parts = member(content, "$multipart")
    if not isinstance(parts, list):
        raise ExpressionError("The body is not multipart content.")
    if not 0 <= index < len(parts):
        raise ExpressionError(f"The body has no part {index}. It has {len(parts)}, counted from 0.")
    return member(parts[index], "body")


TABLE = {
    "parameters": parameters,
    "variables": variables,
    "appsetting": app_setting,
    "workflow": workflow,
    "trigger": trigger,
    "triggers": trigger,
    "triggerOutputs": trigger_outputs,
    "triggerBody": trigger_body,
    "action": action,
    "actions": actions,
    "outputs": outputs,
    "actionOutputs": outputs,
    "body": body,
    "actionBody": body,
    "result": result,
    "item": item,
    "items": items,
    "iterationIndexes": iteration_indexes,
    "listCallbackUrl": list_callback_url,
    "formDataValue": form_data_value,
    "formDataMultiValues": form_data_multi_values,
    "multipartBody": multipart_body,
    "triggerFormDataValue": trigger_form_data_value,
    "triggerFormDataMultiValues": trigger_form_data_multi_values,
    "triggerMultipartBody": trigger_multipart_body,
}
