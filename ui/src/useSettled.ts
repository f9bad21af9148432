import { useEffect, useState } from "react";

/** A JSON value, once it has stayed the same for a moment. */
export function useSettled<Value>(value: Value, milliseconds: number): Value {
  const key = JSON.stringify(value);
  const [settled, setSettled] = useState(value);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(JSON.parse(key) as Value), milliseconds);
    return () => clearTimeout(timer);
  }, [key, milliseconds]);
  return settled;
}
