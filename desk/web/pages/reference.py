"""The API's reference, drawn from its OpenAPI schema. The usual viewers load their scripts from another host."""

from typing import Any

from fastapi import APIRouter, Request, Response

from desk.web.render import page

router = APIRouter()


@router.get("/docs")
def reference(request: Request) -> Response:
    return page(request, "reference.html", api=request.app.openapi(), type_name=type_name)


def type_name(schema: dict[str, Any]) -> str:
    if "$ref" in schema:
        return str(schema["$ref"].rpartition("/")[2])
    if choices := schema.get("enum") or [type_name(each) for each in schema.get("anyOf", ())]:
        return " | ".join(choices)
    if "items" in schema:
        return f"list of {type_name(schema['items'])}"
    return str(schema.get("format") or schema.get("type", "any"))
